#include "tests/plain_model.hpp"

#include <cmath>

namespace lsirm::test {
namespace {

double inverse_link(const std::string& link, double x) {
  if (link == "logit") return 1 / (1 + std::exp(-x));
  if (link == "probit") return std::erfc(-x / std::sqrt(2.)) / 2;
  return link == "loglog" ? std::exp(-std::exp(-x)) : -std::expm1(-std::exp(x));
}

// 1 - F(x), without the cancellation.
double upper_tail(const std::string& link, double x) {
  return inverse_link(link == "loglog" ? "cloglog" : link == "cloglog" ? "loglog" : link, -x);
}

double map_term(const Model& model, const double* a, const double* b) {
  double total = 0;
  for (int k = 0; k < model.dims; ++k) {
    const double apart = std::abs(a[k] - b[k]);
    switch (model.geometry) {
      case Geometry::euclidean: total = std::hypot(total, apart); break;
      case Geometry::manhattan: total += apart; break;
      case Geometry::chebyshev: total = std::max(total, apart); break;
      case Geometry::inner_product: total -= a[k] * b[k]; break;
    }
  }
  return -total;
}

}  // namespace

std::array<double, kMostFeatures> plain_features(const Model& model, const double* values,
                                                 const Respondent& respondent) {
  std::array<double, kMostFeatures> features{};
  for (int k = 0; k < model.dims; ++k)
    features[k] = model.position_deviation * respondent.scores[k];
  double* traits = &features[model.dims];
  for (int t = 0; t < model.traits; ++t) {
    double residual = respondent.scores[model.dims + t];
    for (int earlier = t - 1; earlier >= 0; --earlier) {
      const double partial = values[model.partial(t, earlier)];
      residual = partial * respondent.scores[model.dims + earlier] +
                 std::sqrt(1 - partial * partial) * residual;
      traits[t] += values[model.path(t, earlier)] * traits[earlier];
    }
    traits[t] += values[model.deviation(t)] * residual + values[model.regression(t, 0)];
    if (model.covariates > 1) traits[t] += values[model.regression(t, 1)] * respondent.covariate;
  }
  int next = model.traits;
  for (const auto& [first, second] : model.products)
    traits[next++] = traits[first] * traits[second];
  return features;
}

double plain_probability(const Model& model, const double* values, const Respondent& respondent,
                         int item, double answer) {
  const Shape& shape = model.shape(item);
  const auto features = plain_features(model, values, respondent);
  const double *slopes = values + model.slopes(item), *own = values + model.own(item);
  const auto trait_term = [&](int set) {
    double total = 0;
    for (std::size_t k = 0; k < shape.terms.size(); ++k)
      total += (shape.slope_sets ? slopes[set * shape.terms.size() + k] : 1) *
               features[model.dims + shape.terms[k]];
    return total;
  };
  const double g =
      values[model.gamma()] * map_term(model, features.data(), values + model.rows[item]);
  const double eta = trait_term(0) + g;
  const int y = static_cast<int>(answer), top = shape.categories - 1;

  if (shape.family == "continuous")
    return std::exp(-std::pow((answer - eta - own[0]) / own[1], 2) / 2) / own[1] /
           std::sqrt(2 * std::acos(-1.));
  if (shape.family == "graded") {
    const double upper = y > 0 ? eta + own[y - 1] : HUGE_VAL;
    const double lower = y < top ? eta + own[y] : -HUGE_VAL;
    return lower > 0 ? upper_tail(shape.link, lower) - upper_tail(shape.link, upper)
                     : inverse_link(shape.link, upper) - inverse_link(shape.link, lower);
  }
  if (shape.family == "partial_credit" || shape.nominal) {
    double logit = 0, chosen = 0, total = 0;
    for (int c = 0; c <= top; ++c) {
      const int other = c - (c > shape.reference);
      if (shape.nominal)
        logit = c == shape.reference ? g : own[other] + trait_term(other);
      else if (c > 0)
        logit += eta + own[c - 1];
      total += std::exp(logit);
      if (c == y) chosen = std::exp(logit);
    }
    return chosen / total;
  }
  const double guessing = shape.own > 1 ? own[1] : 0, upper = shape.own > 2 ? own[2] : 1;
  return y ? guessing + (upper - guessing) * inverse_link(shape.link, eta + own[0])
           : 1 - upper + (upper - guessing) * upper_tail(shape.link, eta + own[0]);
}

}  // namespace lsirm::test
