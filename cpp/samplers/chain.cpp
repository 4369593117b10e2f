#include "samplers/chain.hpp"

namespace lsirm {

constexpr int kTrajectories = 2;  // in one iteration; about what an easy fit needs to forget a draw

Chain::Chain(std::shared_ptr<const Problem> shared, std::uint64_t seed, Team workers)
    : problem(std::move(shared)),
      team(std::move(workers)),
      state{problem->model.fixed, Scores(problem->score_count(), 0.f), 0, Random(seed)},
      likelihood(*problem, team),
      hamiltonian(*problem, likelihood, state.random),
      metropolis(*problem, likelihood),
      symmetries_(*problem) {}

void Chain::place(const Vector& values) {
  if (values.size() != problem->model.size())
    throw std::invalid_argument("a chain needs one value for every slot");
  state.values = values;
  state.random.fill_normal(state.scores.data(), state.scores.size());
  for (Lanes& score : state.scores) score *= .5f;
  state.log_likelihood = likelihood.value(state.values, state.scores);
}

void Chain::scatter(Vector values) {
  const Model& model = problem->model;
  Vector point = problem->plain.point(values);
  for (int index = 0; index < model.free(); ++index) point[index] += .1 * state.random.normal();
  for (int item = 0; item < model.items(); ++item)
    for (int slot = model.rows[item]; slot < model.slopes(item); ++slot)
      if (model.is_free(slot)) point[model.parameter_at[slot]] = .7 * state.random.normal();
  place(problem->straightened.values(point));
}

void Chain::burn_in(int iterations, bool move_items) {
  for (int iteration = 0; iteration < iterations; ++iteration) {
    hamiltonian.descend(state, move_items);
    if (move_items) symmetries_.update(state);
  }
}

double Chain::advance(Method method, bool adapt) {
  const int updates = method == Method::hmc ? kTrajectories : 1;
  double acceptance = 0;
  for (int k = 0; k < updates; ++k) acceptance += update(method, adapt) / updates;
  return acceptance;
}

double Chain::update(Method method, bool adapt) {
  double acceptance = 0;
  if (method == Method::metropolis)
    metropolis.sweep(state, adapt ? 3 / std::pow(++metropolis_rounds_ + 20, .7) : 0);
  else if (adapt)
    acceptance = hamiltonian.adapt(state, hamiltonian_rounds_++);
  else
    acceptance = hamiltonian.transition(state);
  if (problem->model.spike.probability > 0) jump_gamma();
  symmetries_.update(state);
  return acceptance;
}

// Proposes gamma afresh from its prior, which crosses any gap between spike and slab. Each
// intercept moves along by its item's expected distance.
void Chain::jump_gamma() {
  const Model& model = problem->model;
  const Coordinates& coordinates = problem->straightened;
  const int index = model.parameter_at[model.gamma()];
  const Parameter& slab = model.parameters[index];
  const double noise = state.random.normal();
  Vector values = state.values, point = coordinates.point(values);
  const auto log_prior_of_rest = [&] {
    return coordinates.log_prior(point, values) -
           coordinates.log_prior(index, point[index], values);
  };
  const double before = state.log_likelihood + log_prior_of_rest();
  values[model.gamma()] = std::exp(state.random.uniform() < model.spike.probability
                                       ? model.spike.mean + model.spike.deviation * noise
                                       : slab.first + slab.second * noise);
  point[index] = coordinates.coordinate(index, values);
  values = coordinates.values(point);
  const double log_likelihood = likelihood.value(values, state.scores);
  if (state.random.accepts(log_likelihood + log_prior_of_rest() - before))
    state.values = values, state.log_likelihood = log_likelihood;
}

}  // namespace lsirm
