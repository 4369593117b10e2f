#include "samplers/mass.hpp"

namespace lsirm {
namespace {

constexpr float kProbeLength = .5f;

// The scale after mixing one squared row norm, measured at that scale, into its running mean.
template <class Number>
Number rescaled(const Number& scale, const Number& squared_norm, float weight) {
  using std::max, std::min, std::sqrt;
  const Number bounded = min(max(squared_norm, Number(1e-2f)), Number(50.f));
  return scale / sqrt(sqrt(bounded * weight + (1 - weight)));
}

}  // namespace

Mass::Mass(const Problem& problem)
    : of_point(problem.model.free()), of_scores(problem.score_count(), .5f), problem_(problem) {
  const Model& model = problem.model;
  const auto guess = [](double responses) { return 1 / std::sqrt(1 + responses / 4); };
  of_point.setConstant(guess(static_cast<double>(problem.layout.responses) / model.traits));
  if (model.is_free(model.gamma())) of_point[model.parameter_at[model.gamma()]] = .3;
  for (int item = 0; item < model.items(); ++item) {
    const int first = model.first_parameter[item], end = model.first_parameter[item + 1];
    of_point.segment(first, end - first).setConstant(guess(problem.layout.item_answers[item]));
    for (int slot = model.rows[item]; slot < model.rows[item + 1];) {
      int size = 1;
      if (slot < model.slopes(item))
        size = model.dims;
      else if (slot < model.own(item) && model.exploratory)
        size = model.traits;
      if (model.is_free(slot)) point_groups_.emplace_back(model.parameter_at[slot], size);
      slot += size;
    }
  }
  for (int index = model.first_parameter.back(); index < model.free(); ++index)
    point_groups_.emplace_back(index, 1);
  if (model.dims > 0) score_groups_.emplace_back(0, model.dims);
  const int size = model.exploratory ? model.traits : 1;
  for (int k = model.dims; k < model.scores(); k += size) score_groups_.emplace_back(k, size);
}

double Mass::of_positions() const {
  double total = 0;
  for (std::size_t k = 0; k < of_scores.size(); k += problem_.model.scores())
    total += sum(of_scores[k]);
  return total / problem_.layout.blocks() / kLanes;
}

void Mass::probe(State& state, Likelihood& likelihood, double weight) {
  const Coordinates& coordinates = problem_.straightened;
  Vector point = coordinates.point(state.values);
  Scores scores = state.scores, change(scores.size(), 0.f);
  const auto gradient = [&](float sign) {
    const Vector values = coordinates.values(point);
    const auto receive = [&](std::size_t first, std::size_t end, const Lanes* by_score) {
      for (std::size_t k = first; k < end; ++k)
        change[k] += (by_score[k - first] - scores[k]) * sign;
    };
    return coordinates.pull_back(point, values,
                                 likelihood.gradient(Mode::force, values, scores, receive));
  };
  const Vector before = gradient(-1);
  for (int k = 0; k < point.size(); ++k)
    point[k] += (state.random() >> 63 ? kProbeLength : -kProbeLength) * of_point[k];
  for (std::size_t k = 0; k < scores.size(); ++k)
    scores[k] +=
        select(state.random.uniform_lanes() < .5f, kProbeLength, -kProbeLength) * of_scores[k];
  const Vector norms = (gradient(1) - before).cwiseProduct(of_point) / kProbeLength;
  if (!norms.allFinite()) return;

  const auto share = static_cast<float>(weight);
  for (const auto& [first, size] : point_groups_)
    of_point.segment(first, size)
        .setConstant(
            rescaled(of_point[first], norms.segment(first, size).squaredNorm() / size, share));
  for (std::size_t block = 0; block < scores.size(); block += problem_.model.scores())
    for (const auto& [first, size] : score_groups_) {
      const Lanes scale = of_scores[block + first], per_length = scale * (1 / kProbeLength);
      Lanes squares = 0.f;
      for (int k = first; k < first + size; ++k) squares += change[block + k] * change[block + k];
      squares *= per_length * per_length * (1.f / static_cast<float>(size));
      std::fill_n(&of_scores[block + first], size, min(rescaled(scale, squares, share), 1.f));
    }
}

}  // namespace lsirm
