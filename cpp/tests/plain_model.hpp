// The model one answer at a time, in double precision: what the core is tested against.
#pragma once

#include <array>

#include "model/model.hpp"

namespace lsirm::test {

inline constexpr int kMostFeatures = 16;

struct Respondent {
  std::array<double, kMostFeatures> scores{};  // standard normal: position, then traits
  double covariate = 0;
};

// Position without gamma, traits, and products of traits. Paths lead to later traits only.
std::array<double, kMostFeatures> plain_features(const Model& model, const double* values,
                                                 const Respondent& respondent);

// The probability of a category, or the density of a score.
double plain_probability(const Model& model, const double* values, const Respondent& respondent,
                         int item, double answer);

}  // namespace lsirm::test
