// The random-walk updates of Jeon et al. (2021, section 3.1).
//
// Given the items, respondents are independent, and the other way round. So one pass of the kernel
// judges a proposal for every respondent, or for every item, at once.
#pragma once

#include "posterior/likelihood.hpp"
#include "samplers/state.hpp"

namespace lsirm {

class Metropolis {
 public:
  Metropolis(const Problem& problem, Likelihood& likelihood);

  // Updates every parameter but the population's once. A `gain` above 0 adapts the sizes.
  void sweep(State& state, double gain);

  // These have an entry for each free parameter, each trait, and the respondents' positions. An
  // item's position uses the entry of its first axis.
  Vector sizes;     // standard deviations of the proposals
  Vector adapts;    // 1 where the size tunes itself, 0 where it was given
  Vector accepted;  // sums of the shares accepted

 private:
  void update_items(State& state, double gain);
  void update_respondents(State& state, double gain);
  void update_gamma(State& state, double gain);
  void record(int entry, double share, double gain);

  const Problem& problem_;
  Likelihood& likelihood_;
  Scores proposed_, noise_;
};

}  // namespace lsirm
