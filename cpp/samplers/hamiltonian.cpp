#include "samplers/hamiltonian.hpp"

#include <limits>

namespace lsirm {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr double kTargetAcceptance = .84;

// In the time unit of the mass, in which a respondent swings back and forth in about 6.
constexpr double kLength = 3.2, kPointFriction = .06, kScoreFriction = .2;
constexpr double kFewestSteps = 2, kMostSteps = 200;

// A step has two gradients: drift, kick, drift, kick, drift. This share of the outer drifts gives
// the least energy error on a normal target (Blanes, Casas and Sanz-Serna 2014).
constexpr double kOuterDrift = .21178;

// The respondents' sheer number limits the step. The other parameters are few, so they can go
// faster at little cost, and the slowest directions are those in which they drag respondents along.
constexpr double kItemSpeed = 1.6, kPopulationSpeed = 2.4, kGammaSpeed = 6;

// Each passage near the tip of a distance adds energy error, unless the force rounds the tip off
// over about this share of the way that a respondent goes in one step.
constexpr double kSoftening = .7;

}  // namespace

Hamiltonian::Hamiltonian(const Problem& problem, Likelihood& likelihood, Random& random)
    : mass(problem),
      item_blocks(problem.model),
      momentum{Vector::Zero(problem.model.free()), Scores(problem.score_count(), 0.f)},
      problem_(problem),
      likelihood_(likelihood),
      moving_(momentum),
      speeds_(Vector::Constant(problem.model.free(), kPopulationSpeed)) {
  const Model& model = problem.model;
  const double respondents = static_cast<double>(problem.score_count()) * kLanes;
  dimensions_ = respondents + model.free();
  step = std::min(1., 3 * std::pow(dimensions_, -.25));
  const int of_items = model.first_parameter.back();
  speeds_.head(of_items).setConstant(1 +
                                     (kItemSpeed - 1) * std::max(0., 1 - of_items / respondents));
  if (model.is_free(model.gamma())) speeds_[model.parameter_at[model.gamma()]] = kGammaSpeed;
  stir(random, kUnlimited);
}

// Redraws as much of the momentum as friction would in this time.
void Hamiltonian::stir(Random& random, double time) {
  const double kept = std::exp(-kPointFriction * time), fresh = std::sqrt(1 - kept * kept);
  for (double& value : momentum.of_point) value = kept * value + fresh * random.normal();
  const auto score_kept = static_cast<float>(std::exp(-kScoreFriction * time));
  const float score_fresh = std::sqrt(1 - score_kept * score_kept);
  Scores& noise = moving_.of_scores;
  random.fill_normal(noise.data(), noise.size());
  for (std::size_t k = 0; k < noise.size(); ++k)
    momentum.of_scores[k] = fma(momentum.of_scores[k], score_kept, noise[k] * score_fresh);
}

Hamiltonian::Proposal Hamiltonian::propose(const State& state, int steps, double step_size,
                                           const Vector& speeds, double momentum_limit) {
  const Coordinates& coordinates = problem_.straightened;
  Vector point = coordinates.point(state.values);
  const Vector scale = step_size * mass.of_point.cwiseProduct(speeds);
  const double softening = kSoftening * step_size * mass.of_positions();
  scores_ = state.scores, moving_ = momentum;
  const auto log_density = [&](const Vector& values, double log_likelihood) {
    return log_likelihood + coordinates.log_prior(point, values) -
           (squared_norm(scores_) + squared_norm(moving_.of_scores) +
            moving_.of_point.squaredNorm()) /
               2;
  };
  const double before = log_density(state.values, state.log_likelihood);

  const auto size = static_cast<float>(step_size);
  point += kOuterDrift * scale.cwiseProduct(item_blocks.unwhiten(moving_.of_point));
  for (std::size_t k = 0; k < scores_.size(); ++k)
    scores_[k] = fma(mass.of_scores[k] * (static_cast<float>(kOuterDrift) * size),
                     moving_.of_scores[k], scores_[k]);
  for (int left = 2 * steps - 1; left >= 0; --left) {
    const auto drift = static_cast<float>(left == 0  ? kOuterDrift
                                          : left % 2 ? 1 - 2 * kOuterDrift
                                                     : 2 * kOuterDrift);
    const auto move_scores = [&](std::size_t first, std::size_t end, const Lanes* by_score) {
      for (std::size_t k = first; k < end; ++k) {
        const Lanes reach = mass.of_scores[k] * size, score = scores_[k];
        const Lanes pushed = fma(by_score[k - first] - score, reach * .5f, moving_.of_scores[k]);
        moving_.of_scores[k] = pushed, scores_[k] = fma(pushed, reach * drift, score);
      }
    };
    const Vector values = coordinates.values(point);
    const Vector force = coordinates.pull_back(
        point, values, likelihood_.gradient(Mode::force, values, scores_, move_scores, softening));
    ++gradients;
    if (!force.allFinite()) return {{}, 0, -kUnlimited};
    // A diverging trajectory's forces would swamp all others.
    if (adapting_ && (force.cwiseProduct(mass.of_point).array().abs() < 10).all())
      item_blocks.observe(force);
    moving_.of_point = (moving_.of_point + .5 * item_blocks.whiten(scale.cwiseProduct(force)))
                           .cwiseMin(momentum_limit)
                           .cwiseMax(-momentum_limit);
    point += drift * scale.cwiseProduct(item_blocks.unwhiten(moving_.of_point));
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
  std::swap(momentum, moving_);
}

double Hamiltonian::transition(State& state) {
  // Both are jittered, so that no direction keeps returning to its start.
  const double size = step * state.random.uniform(.85, 1.15);
  const double steps = std::clamp(std::round(kLength * state.random.uniform(.75, 1.25) / step),
                                  kFewestSteps, kMostSteps);
  stir(state.random, steps * size);
  Proposal proposal = propose(state, static_cast<int>(steps), size, speeds_, kUnlimited);
  if (state.random.accepts(proposal.log_ratio)) {
    accept(state, proposal);
  } else {  // a momentum that is kept must turn back, or the posterior would not be preserved
    momentum.of_point *= -1;
    for (Lanes& lanes : momentum.of_scores) lanes = -lanes;
  }
  return std::exp(std::min(0., proposal.log_ratio));
}

double Hamiltonian::adapt(State& state, int round) {
  if (round % 2 == 0) mass.probe(state, likelihood_, 2. / (round + 24));
  adapting_ = true;
  const double acceptance = transition(state);
  adapting_ = false;
  item_blocks.update();
  step *= std::exp((acceptance - kTargetAcceptance) * 3 / (round + 10));
  step = std::min(step, 2.);
  return acceptance;
}

void Hamiltonian::descend(State& state, bool move_items) {
  mass.probe(state, likelihood_, .15);
  stir(state.random, kUnlimited);
  // Far from the posterior the energy set free would fling single parameters away, hence the limit.
  Proposal proposal =
      propose(state, 6, descent_step_, Vector::Constant(speeds_.size(), move_items ? 1.3 : 0), 4);
  const bool stable = proposal.log_ratio > -.03 * dimensions_ - 5;
  if (stable) accept(state, proposal);
  descent_step_ = stable ? std::min(descent_step_ * 1.1, 1.) : descent_step_ * .6;
}

}  // namespace lsirm
