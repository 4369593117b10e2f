// Short Hamiltonian proposals over all parameters: a rough force, corrected by exact energies.
//
// The momentum is only partly redrawn between proposals (Horowitz 1991), so slow directions coast
// through many of them, and no trajectory length has to be tuned.
#pragma once

#include "samplers/item_blocks.hpp"
#include "samplers/mass.hpp"

namespace lsirm {

struct Momentum {
  Vector of_point;
  Scores of_scores;
};

class Hamiltonian {
 public:
  Hamiltonian(const Problem& problem, Likelihood& likelihood, Random& random);

  // Returns the probability with which the proposal was accepted.
  double transition(State& state);

  // A transition that also adapts the step and the mass. `round` counts from 0.
  double adapt(State& state, int round);

  // A short trajectory without the correction, to bring a chain in from far away.
  void descend(State& state, bool move_items);

  Mass mass;
  ItemBlocks item_blocks;
  Momentum momentum;
  double step;
  double gradients = 0;  // evaluated so far

 private:
  struct Proposal {
    Vector values;
    double log_likelihood, log_ratio;
  };
  void stir(Random& random, double time);
  Proposal propose(const State& state, int steps, double step_size, const Vector& speeds,
                   double momentum_limit);
  void accept(State& state, Proposal& proposal);

  const Problem& problem_;
  Likelihood& likelihood_;
  Scores scores_;    // on the trajectory
  Momentum moving_;  // likewise
  bool adapting_ = false;
  Vector speeds_;
  double dimensions_, descent_step_ = .7;
};

}  // namespace lsirm
