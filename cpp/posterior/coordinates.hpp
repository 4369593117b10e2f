// The unconstrained scale on which the free parameters move, and their prior on that scale.
#pragma once

#include "model/model.hpp"

namespace lsirm {

// An item far from everyone needs a larger easiness for the same success rate, which bends the
// posterior into a narrow ridge. `straightened` coordinates take gamma times the item's expected
// distance out of its intercepts. That is a shear, so no Jacobian arises.
enum class Intercepts { plain, straightened };

class Coordinates {
 public:
  // Gamma moves on the log scale below `gamma_unit` and linearly above it, where the curvature in
  // log gamma would grow without bound.
  Coordinates(const Model& model, Intercepts intercepts, double gamma_unit);

  double gamma_unit() const { return gamma_unit_; }
  Vector values(const Vector& point) const;
  Vector point(const Vector& values) const;

  // The log prior of `point`, Jacobian included, up to a constant.
  double log_prior(const Vector& point, const Vector& values) const;

  // The same for one parameter at coordinate x, without the shear.
  void set(int index, double x, Vector& values) const;
  double coordinate(int index, const Vector& values) const;
  double log_prior(int index, double x, const Vector& values) const;

  // The gradient at `point` of a function with gradient `by_value`, plus that of the log prior.
  Vector pull_back(const Vector& point, const Vector& values, Vector by_value,
                   bool with_prior = true) const;

 private:
  void shift_intercepts(Vector& values, double direction) const;

  const Model& model_;
  std::vector<int> straightened_;  // items
  double gamma_unit_;
  // The expected distance from a random respondent is close to
  // slope * sqrt(|b|^2 + bend) + offset, for each axis if the map is manhattan.
  int axes_together_ = 1;
  double slope_ = 1, bend_ = 1, offset_ = 0;
};

// The prior of log gamma: its log density up to a constant, and the derivative of that.
struct GammaPrior {
  GammaPrior(const Model& model, double log_gamma);
  double log_density, slope;
};

}  // namespace lsirm
