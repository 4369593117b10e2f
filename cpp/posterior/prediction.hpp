// Response probabilities for given items and respondents, from the stages that fit them.
#pragma once

#include "posterior/likelihood.hpp"

namespace lsirm {

// `respondents` is count x Model::scores(): position, then traits. Writes `eta` (items x count),
// the predictor without intercepts, and `probabilities` (items x categories x count).
void predict(const Model& model, const Vector& values, const float* respondents, std::size_t count,
             int categories, float* eta, float* probabilities);

}  // namespace lsirm
