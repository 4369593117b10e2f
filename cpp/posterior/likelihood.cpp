#include "posterior/likelihood.hpp"

namespace lsirm {

Likelihood::Likelihood(const Problem& problem, const Team& team)
    : problem_(problem), team_(team), by_respondent_(problem.layout.blocks()) {
  const Layout& layout = problem.layout;
  // OpenMP's threads spin while they wait for each other. On a busy machine that would cost far
  // more than a short pass gains.
  constexpr std::int64_t kResponsesPerThread = 300000;
  team_.threads = static_cast<int>(
      std::clamp<std::int64_t>(layout.responses / kResponsesPerThread, 1, team.threads));
  std::size_t blocks = 0;
  int panel = 0;
  for (const auto& chunk : layout.chunks) blocks = std::max<std::size_t>(blocks, chunk.blocks());
  for (std::size_t k = 1; k < layout.panels.size(); ++k)
    panel = std::max(panel, layout.panels[k] - layout.panels[k - 1]);
  const auto zeros = [](std::size_t count) { return std::vector<Lanes>(count, 0.f); };
  const std::size_t features = blocks * problem.model.features();
  while (workspaces_.size() < std::min<std::size_t>(team_.threads, layout.chunks.size()))
    workspaces_.push_back({Kernel(problem.model, &layout), zeros(features), zeros(features),
                           zeros(features), zeros(panel), zeros(problem.population.size())});
  chunk_sums_.assign(layout.chunks.size(), std::vector<float>(problem.sum_count()));
}

template <class Work>
void Likelihood::for_each_chunk(const KernelInput& input, const Scores& scores, const Work& work) {
  const std::size_t width = problem_.model.scores();
  team_.for_each(static_cast<int>(chunk_sums_.size()), [&](int index, int thread) {
    const Layout::Chunk& chunk = problem_.layout.chunks[index];
    Workspace& space = workspaces_[thread];
    problem_.population.features(input.coefficients.data(), &scores[chunk.first_block * width],
                                 problem_.covariates(chunk.first_block), space.features.data(),
                                 chunk.blocks());
    work(chunk, space, chunk_sums_[index].data());
  });
}

template <class Work>
void Likelihood::for_each_run(const Layout::Chunk& chunk, Workspace& space, float* totals,
                              const Work& work) {
  const Layout& layout = problem_.layout;
  std::fill_n(totals, problem_.sum_count(), 0.f);
  const RowSums sums{space.panel.data(), nullptr, totals};
  const std::size_t features = problem_.model.features();
  for (auto next = chunk.runs.begin(); next != chunk.runs.end();) {
    const Layout::Run& run = layout.runs[*next++];
    work(run, (run.block - chunk.first_block) * features, sums);
    const bool ends_panel = next == chunk.runs.end() || layout.runs[*next].panel != run.panel;
    if (!ends_panel || run.panel == kGathered) continue;
    Lanes* lanes = space.panel.data();
    for (int slot = layout.panels[run.panel]; slot < layout.panels[run.panel + 1]; ++slot)
      totals[slot] += sum(*lanes), *lanes++ = 0.f;
  }
}

Vector Likelihood::sum_chunks() const {
  Vector total = Vector::Zero(problem_.sum_count());
  for (const auto& sums : chunk_sums_)
    for (Eigen::Index k = 0; k < total.size(); ++k) total[k] += sums[k];
  return total;
}

const std::vector<LaneTotals>& Likelihood::by_respondent(const Vector& values,
                                                         const Scores& scores) {
  const KernelInput input(problem_, values);
  const std::size_t features = problem_.model.features();
  for_each_chunk(input, scores, [&](const Layout::Chunk& chunk, Workspace& space, float*) {
    for (int block = chunk.first_block; block < chunk.end_block; ++block)
      by_respondent_[block] = {};
    for (int index : chunk.runs) {
      const Layout::Run& run = problem_.layout.runs[index];
      by_respondent_[run.block].add(space.kernel.value(
          run, input.rows.data(), &space.features[(run.block - chunk.first_block) * features]));
    }
  });
  return by_respondent_;
}

double Likelihood::value(const Vector& values, const Scores& scores) {
  double total = 0;
  for (const LaneTotals& block : by_respondent(values, scores)) total += block.total();
  return total;
}

Vector Likelihood::by_item(const Vector& values, const Scores& scores) {
  const KernelInput input(problem_, values);
  for_each_chunk(input, scores, [&](const Layout::Chunk& chunk, Workspace& space, float* totals) {
    for_each_run(chunk, space, totals, [&](const auto& run, std::size_t at, const RowSums& sums) {
      space.kernel.value_by_item(run, input.rows.data(), &space.features[at], sums);
    });
  });
  const Vector sums = sum_chunks();
  Vector result(problem_.model.items());
  for (int item = 0; item < result.size(); ++item) result[item] = sums[problem_.model.rows[item]];
  return result;
}

Vector Likelihood::gradient(Mode mode, const Vector& values, const Scores& scores,
                            const ScoreGradient& receive, double softening) {
  const KernelInput input(problem_, values);
  const std::size_t width = problem_.model.scores(), features = problem_.model.features();
  for_each_chunk(input, scores, [&](const Layout::Chunk& chunk, Workspace& space, float* totals) {
    space.kernel.soften(static_cast<float>(softening) * input.coefficients.back());
    std::fill_n(space.by_feature.begin(), chunk.blocks() * features, 0.f);
    for_each_run(chunk, space, totals, [&](const auto& run, std::size_t at, const RowSums& sums) {
      space.kernel.gradient(run, mode, input.rows.data(), &space.features[at], 1.f,
                            &space.by_feature[at], sums);
    });
    space.kernel.soften(0);
    problem_.population.pull_back(input.coefficients.data(), &scores[chunk.first_block * width],
                                  problem_.covariates(chunk.first_block), space.features.data(),
                                  space.by_feature.data(), space.by_score.data(),
                                  space.by_coefficient.data(), chunk.blocks());
    float* total = totals + problem_.model.rows.back();
    for (Lanes& lanes : space.by_coefficient) *total++ = sum(lanes), lanes = 0.f;
    receive(chunk.first_block * width, chunk.end_block * width, space.by_score.data());
  });
  return problem_.gradient_of_values(values, sum_chunks());
}

}  // namespace lsirm
