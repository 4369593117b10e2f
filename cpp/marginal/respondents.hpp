// What each of several draws of the items says about every respondent.
#pragma once

#include "marginal/integrator.hpp"

namespace lsirm {

inline constexpr int kMoments = 3;

// Arrays of the caller's, with respondents in input order. Any may be null.
struct RespondentResults {
  double* log_likelihood = nullptr;  // draws x respondents, with the scores integrated out
  float* effective_nodes = nullptr;  // respondents: the mean over the draws
  double* moments = nullptr;         // kMoments x respondents x scores: means of the first powers
  float* plausible = nullptr;        // draws x respondents x scores: one posterior draw each
};

// With `common_nodes` all draws use the same points, so that errors cancel between them.
void integrate_respondents(const Problem& problem, const std::vector<Vector>& draws,
                           const std::uint64_t* seeds, Effort effort, bool common_nodes,
                           const Team& team, const RespondentResults& results);

}  // namespace lsirm
