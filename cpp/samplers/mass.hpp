// How far each coordinate moves in unit time: the inverse square root of a diagonal mass.
//
// Scales equilibrate the Hessian, so that each row of it has norm 1 in scaled coordinates. Random
// probes of the gradient measure those norms. Unlike variances of draws they need no common frame,
// no long run and no chain that has already settled.
#pragma once

#include "posterior/likelihood.hpp"
#include "samplers/state.hpp"

namespace lsirm {

class Mass {
 public:
  explicit Mass(const Problem& problem);

  // Takes one probe and gives it the share `weight` of the running estimate.
  void probe(State& state, Likelihood& likelihood, double weight);

  double of_positions() const;  // the mean over the respondents

  Vector of_point;
  Scores of_scores;

 private:
  const Problem& problem_;
  // Stretches of coordinates that rotate into each other, and so must share one scale.
  std::vector<std::pair<int, int>> point_groups_, score_groups_;
};

}  // namespace lsirm
