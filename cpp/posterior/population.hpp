// The distribution of respondents, as a linear map from standard normal scores to features:
//
//   traits = (I - paths)^-1 (deviations * chol(correlations) * scores + regression * covariates)
//   position = gamma * position deviation * scores
#pragma once

#include "model/model.hpp"
#include "support/lanes.hpp"

namespace lsirm {

class Population {
 public:
  explicit Population(const Model& model);

  // [loadings of the trait scores | coefficients of the covariates], one row for each trait.
  Matrix loadings(const Vector& values) const;

  // The entries of `loadings` that can differ from 0, then the factor of the position.
  std::vector<float> coefficients(const Vector& values) const;
  int size() const { return static_cast<int>(entries_.size()) + 1; }

  // Turns the gradient of `coefficients` into that of `values`, and adds it.
  void pull_back(const Vector& values, const double* gradient, Vector& by_value) const;

  // For consecutive blocks. Scores are ordered like features: position, then traits.
  void features(const float* coefficients, const Lanes* scores, const Lanes* covariates,
                Lanes* features, int blocks = 1) const;

  // Sets `by_scores` and adds to `by_coefficient`, given `by_features`, which it uses up.
  void pull_back(const float* coefficients, const Lanes* scores, const Lanes* covariates,
                 const Lanes* features, Lanes* by_features, Lanes* by_scores, Lanes* by_coefficient,
                 int blocks = 1) const;

 private:
  Matrix correlation_factor(const Vector& values) const;
  Matrix total_effects(const Vector& values) const;

  struct Entry {
    int trait, source;
  };
  const Model& model_;
  std::vector<Entry> entries_;
  bool has_paths_ = false;
};

// Fills in the products of traits, given the rest of a block's features.
inline void multiply_traits(const Model& model, Lanes* features) {
  const Lanes* traits = features + model.dims;
  Lanes* product = features + model.scores();
  for (const auto& [first, second] : model.products) *product++ = traits[first] * traits[second];
}

}  // namespace lsirm
