#include "marginal/respondents.hpp"

#include "support/random.hpp"

namespace lsirm {

void integrate_respondents(const Problem& problem, const std::vector<Vector>& draws,
                           const std::uint64_t* seeds, Effort effort, bool common_nodes,
                           const Team& team, const RespondentResults& results) {
  const Layout& layout = problem.layout;
  const std::size_t width = problem.model.scores(), respondents = layout.respondents;
  std::vector<KernelInput> inputs;
  for (const Vector& values : draws) inputs.emplace_back(problem, values);
  std::vector<Integrator> integrators(std::min(team.threads, layout.blocks()), Integrator(problem));
  const auto share = 1.f / static_cast<float>(draws.size());

  team.for_each(layout.blocks(), [&](int block, int thread) {
    Integrator& integrator = integrators[thread];
    const int* order = &layout.order[block * kLanes];
    const int lanes = std::min(kLanes, layout.respondents - block * kLanes);
    std::vector<Lanes> features(problem.model.features()), chosen(width);
    std::vector<LaneTotals> moments(kMoments * width);
    Lanes effective = 0.f;
    Peaks peaks;
    for (std::size_t draw = 0; draw < draws.size(); ++draw) {
      team.throw_if_stopped();
      integrator.select_block(block, inputs[draw]);
      if (draw == 0) peaks = integrator.locate();
      else integrator.track(peaks);
      const std::uint64_t salt = scramble(draw);
      const LaneTotals value = integrator.integrate(peaks, seeds, common_nodes ? 0 : salt, effort);
      effective += integrator.effective_nodes() * share;
      for (int lane = 0; results.log_likelihood && lane < lanes; ++lane)
        results.log_likelihood[draw * respondents + order[lane]] = value.lanes[lane];
      if (!results.moments && !results.plausible) continue;

      std::vector<float> coefficients = inputs[draw].coefficients;
      coefficients.back() = static_cast<float>(problem.model.position_deviation);  // without gamma
      Lanes remaining = 0.f;  // each lane takes the node at which its weights use this up
      for (int lane = 0; lane < lanes; ++lane)
        remaining[lane] = to_unit(static_cast<std::uint32_t>(scramble(seeds[order[lane]] ^ salt)));
      for (int index = 0; index < integrator.nodes(); ++index) {
        problem.population.features(coefficients.data(), integrator.node(index),
                                    problem.covariates(block), features.data());
        const Lanes weight = integrator.weight(index), take = (remaining > 0.f) & (weight > 0.f);
        remaining -= weight;
        for (std::size_t k = 0; k < width; ++k) {
          chosen[k] = select(take, features[k], index == 0 ? features[k] : chosen[k]);
          Lanes power = weight * share;
          for (int m = 0; m < kMoments; ++m) moments[m * width + k].add(power *= features[k]);
        }
      }
      for (int lane = 0; results.plausible && lane < lanes; ++lane)
        for (std::size_t k = 0; k < width; ++k)
          results.plausible[(draw * respondents + order[lane]) * width + k] = chosen[k][lane];
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (results.effective_nodes) results.effective_nodes[order[lane]] = effective[lane];
      for (std::size_t k = 0; results.moments && k < moments.size(); ++k)
        results.moments[(k / width * respondents + order[lane]) * width + k % width] = moments[k].lanes[lane];
    }
  });
}

}  // namespace lsirm
