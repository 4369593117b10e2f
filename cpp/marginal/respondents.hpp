// What each of several draws of the items says about every respondent.
#pragma once

#include "marginal/integrator.hpp"

namespace lsirm {

inline constexpr int kMoments = 3;

// Arrays of the caller's, with respondents in input order: the first, or else the other two.
struct RespondentResults {
  // Draws x respondents. All draws use the same points, so that errors cancel between them.
  double* log_likelihood = nullptr;
  double* moments = nullptr;   // kMoments x respondents x scores: means of the first powers
  float* plausible = nullptr;  // draws x respondents x scores: one posterior draw each
};

void integrate_respondents(const Problem& problem, const std::vector<Vector>& draws,
                           const std::uint64_t* seeds, Effort effort, const Team& team,
                           const RespondentResults& results);

}  // namespace lsirm
