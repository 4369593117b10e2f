#include "posterior/coordinates.hpp"

#include <cmath>

namespace lsirm {
namespace {

double square(double x) { return x * x; }
double softplus(double x) { return x > 30 ? x : std::log1p(std::exp(x)); }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

GammaPrior::GammaPrior(const Model& model, double log_gamma) {
  const Parameter& slab = model.parameters[model.parameter_at[model.gamma()]];
  const double z = (log_gamma - slab.first) / slab.second;
  log_density = -z * z / 2, slope = -z / slab.second;
  const Spike& spike = model.spike;
  if (spike.probability == 0) return;
  // The indicator and its weight are summed out, so no chain is ever tied to one component.
  const double spike_z = (log_gamma - spike.mean) / spike.deviation;
  const double log_odds =
      -spike_z * spike_z / 2 - log_density +
      std::log(spike.probability / (1 - spike.probability) * slab.second / spike.deviation);
  log_density += softplus(log_odds);
  slope += logistic(log_odds) * (-spike_z / spike.deviation - slope);
}

Coordinates::Coordinates(const Model& model, Intercepts intercepts, double gamma_unit)
    : model_(model), gamma_unit_(gamma_unit) {
  if (intercepts == Intercepts::plain || model.dims == 0 ||
      model.geometry == Geometry::inner_product)
    return;
  for (int item = 0; item < model.items(); ++item)
    if (model.is_free(model.own(item))) straightened_.push_back(item);
  axes_together_ = model.geometry == Geometry::manhattan ? 1 : model.dims;
  // Match the value and the curvature of the expected distance at the origin.
  const double axes = axes_together_;
  const double mean_radius = std::sqrt(2.) * std::tgamma((axes + 1) / 2) / std::tgamma(axes / 2);
  if (model.geometry == Geometry::chebyshev) slope_ = std::pow(axes, -.2);
  bend_ = square(model.position_deviation * axes / mean_radius);
  offset_ = slope_ * model.position_deviation * (mean_radius - axes / mean_radius);
}

void Coordinates::shift_intercepts(Vector& values, double direction) const {
  const double gamma = values[model_.gamma()];
  for (int item : straightened_) {
    double distance = 0;
    for (int slot = model_.rows[item]; slot < model_.slopes(item);) {
      double squared = bend_;
      for (int k = 0; k < axes_together_; ++k) squared += square(values[slot++]);
      distance += slope_ * std::sqrt(squared) + offset_;
    }
    const Shape& shape = model_.shape(item);
    const double shift = (shape.nominal ? -direction : direction) * gamma * distance;
    for (int k = 0, own = model_.own(item); k < shape.intercepts; ++k) values[own + k] += shift;
  }
}

void Coordinates::set(int index, double x, Vector& values) const {
  const Parameter& parameter = model_.parameters[index];
  double& value = values[parameter.slot];
  switch (parameter.prior) {
    case Prior::normal: value = x; break;
    case Prior::above: value = values[parameter.base] + std::exp(x); break;
    case Prior::below: value = values[parameter.base] - std::exp(x); break;
    case Prior::log_normal:
    case Prior::deviation: value = std::exp(x); break;
    case Prior::probability: value = logistic(x); break;
    case Prior::correlation: value = std::tanh(x); break;
    case Prior::gamma: value = gamma_unit_ * softplus(x); break;
  }
}

double Coordinates::coordinate(int index, const Vector& values) const {
  const Parameter& parameter = model_.parameters[index];
  const double value = values[parameter.slot];
  switch (parameter.prior) {
    case Prior::normal: break;
    case Prior::above:
    case Prior::below: return std::log(std::abs(value - values[parameter.base]));
    case Prior::log_normal:
    case Prior::deviation: return std::log(value);
    case Prior::probability: return std::log(value / (1 - value));
    case Prior::correlation: return std::atanh(value);
    case Prior::gamma: return value / gamma_unit_ + std::log(-std::expm1(-value / gamma_unit_));
  }
  return value;
}

Vector Coordinates::values(const Vector& point) const {
  Vector values = model_.fixed;
  for (int index = 0; index < point.size(); ++index) set(index, point[index], values);
  shift_intercepts(values, 1);
  return values;
}

Vector Coordinates::point(const Vector& values) const {
  Vector sheared = values, point(model_.free());
  shift_intercepts(sheared, -1);
  for (int index = 0; index < point.size(); ++index) point[index] = coordinate(index, sheared);
  return point;
}

double Coordinates::log_prior(int index, double x, const Vector& values) const {
  const auto& [slot, prior, first, second, base] = model_.parameters[index];
  const double value = values[slot];
  switch (prior) {
    case Prior::normal: return -square((value - first) / second) / 2;
    case Prior::above:
    case Prior::below: return x - square((value - first) / second) / 2;
    case Prior::log_normal: return -square((x - first) / second) / 2;
    case Prior::deviation: return -2 * first * x - second / square(value);
    case Prior::probability: return first * x - (first + second) * softplus(x);
    case Prior::correlation: return 2 * first * x - (first + second) * softplus(2 * x);
    case Prior::gamma:
      return GammaPrior(model_, std::log(value)).log_density - std::log(value) - softplus(-x);
  }
  return 0;
}

double Coordinates::log_prior(const Vector& point, const Vector& values) const {
  double total = 0;
  for (int index = 0; index < model_.free(); ++index)
    total += log_prior(index, point[index], values);
  return total;
}

Vector Coordinates::pull_back(const Vector& point, const Vector& values, Vector by_value,
                              bool with_prior) const {
  // Normal priors are on the values, so the shear must see them. The others are on the point.
  if (with_prior)
    for (const auto& [slot, prior, mean, deviation, base] : model_.parameters)
      if (prior == Prior::normal || prior == Prior::above || prior == Prior::below)
        by_value[slot] -= (values[slot] - mean) / (deviation * deviation);

  const double gamma = values[model_.gamma()];
  double by_gamma = 0;
  for (int item : straightened_) {
    const Shape& shape = model_.shape(item);
    double by_shift = 0;
    for (int k = 0, own = model_.own(item); k < shape.intercepts; ++k)
      by_shift += by_value[own + k];
    if (shape.nominal) by_shift = -by_shift;
    for (int slot = model_.rows[item]; slot < model_.slopes(item); slot += axes_together_) {
      double squared = bend_;
      for (int k = 0; k < axes_together_; ++k) squared += square(values[slot + k]);
      const double root = std::sqrt(squared), by_position = by_shift * gamma * slope_ / root;
      by_gamma += by_shift * (slope_ * root + offset_);
      for (int k = 0; k < axes_together_; ++k) by_value[slot + k] += by_position * values[slot + k];
    }
  }
  by_value[model_.gamma()] += by_gamma;

  Vector gradient(model_.free());
  for (int index = model_.free() - 1; index >= 0; --index) {
    const auto& [slot, prior, first, second, base] = model_.parameters[index];
    const double x = point[index], value = values[slot];
    double derivative = 1, prior_slope = 0;  // of the value, and of the log prior, along x
    switch (prior) {
      case Prior::normal: break;
      case Prior::above:
      case Prior::below:
        by_value[base] += by_value[slot];
        derivative = value - values[base], prior_slope = 1;
        break;
      case Prior::log_normal: derivative = value, prior_slope = (first - x) / square(second); break;
      case Prior::deviation:
        derivative = value, prior_slope = 2 * (second / square(value) - first);
        break;
      case Prior::probability:
        derivative = value * (1 - value), prior_slope = first - (first + second) * value;
        break;
      case Prior::correlation:
        derivative = 1 - value * value, prior_slope = first * (1 - value) - second * (1 + value);
        break;
      case Prior::gamma:
        derivative = gamma_unit_ * logistic(x);
        prior_slope =
            (GammaPrior(model_, std::log(value)).slope - 1) * derivative / value + logistic(-x);
        break;
    }
    gradient[index] = by_value[slot] * derivative + (with_prior ? prior_slope : 0);
  }
  return gradient;
}

}  // namespace lsirm
