// One Markov chain. It stores no draws: the caller advances it and reads its state.
#pragma once

#include "samplers/hamiltonian.hpp"
#include "samplers/metropolis.hpp"
#include "samplers/symmetries.hpp"

namespace lsirm {

enum class Method { hmc, metropolis };

class Chain {
 public:
  Chain(std::shared_ptr<const Problem> shared, std::uint64_t seed, Team workers);
  Chain(const Chain&) = delete;

  // Starts at `values`, with respondents near the origin.
  void place(const Vector& values);
  // Starts at a random map. The intercepts in `values` are those of a model without one.
  void scatter(Vector values);

  // Brings the chain towards the posterior. The draws on the way are not valid.
  void burn_in(int iterations, bool move_items);

  // One iteration. With `adapt`, the sampler also tunes itself. Returns HMC's acceptance.
  double advance(Method method, bool adapt);

  const std::shared_ptr<const Problem> problem;
  const Team team;
  State state;
  Likelihood likelihood;
  Hamiltonian hamiltonian;
  Metropolis metropolis;

 private:
  double update(Method method, bool adapt);
  void jump_gamma();

  Symmetries symmetries_;
  int hamiltonian_rounds_ = 0, metropolis_rounds_ = 0;
};

}  // namespace lsirm
