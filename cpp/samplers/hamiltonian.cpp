#include "samplers/hamiltonian.hpp"

#include <cstdlib>
#include <limits>

namespace lsirm {
namespace {

double knob(const char* name, double fallback) { const char* v = std::getenv(name); return v ? std::atof(v) : fallback; }

constexpr int kMostSteps = 500;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

}  // namespace

Hamiltonian::Hamiltonian(const Problem& problem, Likelihood& likelihood)
    : mass(problem),
      step(knob("STAGES", 2) * 1.2 * std::pow(static_cast<double>(problem.score_count()) * kLanes + problem.model.free(), -.25)),
      problem_(problem),
      likelihood_(likelihood),
      momenta_(problem.score_count()) {}

Hamiltonian::Proposal Hamiltonian::propose(State& state, int steps, double step_size,
                                           double item_speed, double momentum_limit) {
  const Coordinates& coordinates = problem_.straightened;
  Vector point = coordinates.point(state.values), momentum(point.size());
  const Vector scale = mass.of_point * (item_speed * step_size);
  scores_ = state.scores;
  state.random.fill_normal(momenta_.data(), momenta_.size());
  for (double& value : momentum) value = state.random.normal();
  const auto log_density = [&](const Vector& values, double log_likelihood) {
    return log_likelihood + coordinates.log_prior(point, values) -
           (squared_norm(scores_) + squared_norm(momenta_) + momentum.squaredNorm()) / 2;
  };
  const double before = log_density(state.values, state.log_likelihood);

  const int stages = static_cast<int>(knob("STAGES", 2));
  const double outer = stages == 1 ? .5 : knob("OUTER", .1931833);
  const auto kick = static_cast<float>(1. / stages);
  const auto size = static_cast<float>(step_size);
  point += outer * scale.cwiseProduct(momentum);
  for (std::size_t k = 0; k < scores_.size(); ++k)
    scores_[k] = fma(mass.of_scores[k] * (static_cast<float>(outer) * size), momenta_[k], scores_[k]);
  for (int left = stages * steps - 1; left >= 0; --left) {
    const auto drift = static_cast<float>(left == 0 ? outer : stages == 2 && left % 2 ? 1 - 2 * outer : 2 * outer);
    const auto move_scores = [&](std::size_t first, std::size_t end, const Lanes* by_score) {
      for (std::size_t k = first; k < end; ++k) {
        const Lanes reach = mass.of_scores[k] * size, score = scores_[k];
        const Lanes pushed = fma(by_score[k - first] - score, reach * kick, momenta_[k]);
        momenta_[k] = pushed, scores_[k] = fma(pushed, reach * drift, score);
      }
    };
    const Vector values = coordinates.values(point);
    const Vector force = coordinates.pull_back(
        point, values, likelihood_.gradient(Mode::force, values, scores_, move_scores));
    ++gradients;
    if (!force.allFinite()) return {{}, 0, -kUnlimited};
    momentum = (momentum + kick * scale.cwiseProduct(force)).cwiseMin(momentum_limit).cwiseMax(-momentum_limit);
    point += drift * scale.cwiseProduct(momentum);
  }
  Proposal proposal{coordinates.values(point), 0, 0};
  proposal.log_likelihood = likelihood_.value(proposal.values, scores_);
  proposal.log_ratio = log_density(proposal.values, proposal.log_likelihood) - before;
  if (!std::isfinite(proposal.log_ratio)) proposal.log_ratio = -kUnlimited;
  return proposal;
}

void Hamiltonian::accept(State& state, Proposal& proposal) {
  state.values.swap(proposal.values), state.scores.swap(scores_);
  state.log_likelihood = proposal.log_likelihood;
}

double Hamiltonian::transition(State& state) {
  // Both are jittered, so that no direction returns to its start every time.
  const double size = step * state.random.uniform(.85, 1.15);
  const double steps = std::round(length * state.random.uniform(.5, 1.5) / step);
  Proposal proposal = propose(state, static_cast<int>(std::clamp<double>(steps, 1, kMostSteps)), size, knob("SPEED", 1), kUnlimited);
  if (state.random.accepts(proposal.log_ratio)) accept(state, proposal);
  return std::exp(std::min(0., proposal.log_ratio));
}

double Hamiltonian::adapt(State& state, int round) {
  mass.probe(state, likelihood_, 1. / (round + 12));
  const double acceptance = transition(state);
  step *= std::exp((acceptance - knob("ACCEPT", .8)) * 3 / (round + 5));
  step = std::min(step, 2.);
  return acceptance;
}

void Hamiltonian::descend(State& state, bool move_items) {
  mass.probe(state, likelihood_, .15);
  Proposal proposal = propose(state, static_cast<int>(12 / knob("STAGES", 2)), descent_step_ * knob("STAGES", 2) / 2, move_items ? knob("SPEED", 1) : 0, 4);
  const double dimensions = static_cast<double>(scores_.size()) * kLanes + problem_.model.free();
  const bool stable = proposal.log_ratio > -.03 * dimensions - 5;
  if (stable) accept(state, proposal);
  descent_step_ = stable ? std::min(descent_step_ * 1.1, .8) : descent_step_ * .6;
}

}  // namespace lsirm
