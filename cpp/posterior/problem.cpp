#include "posterior/problem.hpp"

namespace lsirm {
namespace {

// About the smallest gamma that this many responses can feel with all positions held fixed.
double gamma_unit(const Layout& layout) {
  return 6 / std::sqrt(static_cast<double>(layout.responses) + 100);
}

}  // namespace

Problem::Problem(Model definition, const Answers& answers)
    : model(std::move(definition)),
      layout(model, answers),
      population(model),
      plain(model, Intercepts::plain, gamma_unit(layout)),
      straightened(model, Intercepts::straightened, gamma_unit(layout)) {}

Vector Problem::gradient_of_values(const Vector& values, const Vector& sums) const {
  const int slots = model.rows.back();
  Vector by_value(model.size());
  by_value.head(slots) = sums.head(slots);
  by_value.tail(model.size() - slots).setZero();
  if (model.geometry != Geometry::inner_product) {
    const double gamma = values[model.gamma()];
    double by_gamma = 0;
    for (int item = 0; item < model.items(); ++item)
      for (int slot = model.rows[item]; slot < model.slopes(item); ++slot)
        by_gamma += sums[slot] * values[slot], by_value[slot] *= gamma;
    by_value[model.gamma()] = by_gamma;
  }
  population.pull_back(values, &sums[slots], by_value);
  return by_value;
}

void Problem::write_respondents(const Vector& values, const Scores& scores, float* target) const {
  std::vector<float> coefficients = population.coefficients(values);
  coefficients.back() = static_cast<float>(model.position_deviation);
  const std::size_t width = model.scores();
  std::vector<Lanes> features(model.features());
  for (int block = 0; block < layout.blocks(); ++block) {
    population.features(coefficients.data(), &scores[block * width], covariates(block),
                        features.data());
    for (int lane = 0; lane < std::min(kLanes, layout.respondents - block * kLanes); ++lane)
      for (std::size_t k = 0; k < width; ++k)
        target[layout.order[block * kLanes + lane] * width + k] = features[k][lane];
  }
}

}  // namespace lsirm
