// One Hamiltonian proposal over all parameters: a rough force, corrected by exact energies.
#pragma once

#include "samplers/item_blocks.hpp"
#include "samplers/mass.hpp"

namespace lsirm {

class Hamiltonian {
 public:
  Hamiltonian(const Problem& problem, Likelihood& likelihood);

  // Returns the probability with which the proposal was accepted.
  double transition(State& state);

  // A transition that also adapts the step and the mass. `round` counts from 0.
  double adapt(State& state, int round);

  // A short trajectory without the correction, to bring a chain in from far away.
  void descend(State& state, bool move_items);

  Mass mass;
  ItemBlocks item_blocks;
  double step, length = 5;  // in time; the length is the mean over trajectories
  double gradients = 0;     // evaluated so far

 private:
  struct Proposal {
    Vector values;
    double log_likelihood, log_ratio;
  };
  Proposal propose(State& state, int steps, double step_size, const Vector& speeds,
                   double momentum_limit);
  void accept(State& state, Proposal& proposal);

  const Problem& problem_;
  Likelihood& likelihood_;
  Scores scores_, momenta_;
  bool adapting_ = false;
  Vector speeds_;
  double dimensions_, descent_step_ = .7;
};

}  // namespace lsirm
