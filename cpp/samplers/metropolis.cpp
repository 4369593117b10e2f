#include "samplers/metropolis.hpp"

namespace lsirm {

constexpr double kWalkAcceptance = .3;

Metropolis::Metropolis(const Problem& problem, Likelihood& likelihood)
    : problem_(problem), likelihood_(likelihood) {
  const Model& model = problem.model;
  const auto guess = [](double responses) { return 6 / std::sqrt(4 + responses); };
  sizes.setConstant(model.free() + model.traits + 1, 1);
  adapts.setOnes(sizes.size()), accepted.setZero(sizes.size());
  for (int item = 0; item < model.items(); ++item)
    for (int k = model.first_parameter[item]; k < model.first_parameter[item + 1]; ++k)
      sizes[k] = guess(problem.layout.item_answers[item]);
  if (model.is_free(model.gamma()))
    sizes[model.parameter_at[model.gamma()]] = guess(static_cast<double>(problem.layout.responses));
}

void Metropolis::record(int entry, double share, double gain) {
  accepted[entry] += share;
  if (gain > 0) sizes[entry] *= std::exp(adapts[entry] * gain * (share - kWalkAcceptance));
}

void Metropolis::sweep(State& state, double gain) {
  update_items(state, gain);
  update_respondents(state, gain);
  if (problem_.model.is_free(problem_.model.gamma())) update_gamma(state, gain);
}

void Metropolis::update_items(State& state, double gain) {
  const Model& model = problem_.model;
  const Coordinates& coordinates = problem_.plain;
  Vector point = coordinates.point(state.values);
  const auto log_densities = [&](const Vector& at) {
    const Vector values = coordinates.values(at);
    Vector result = likelihood_.by_item(values, state.scores);
    for (int item = 0; item < model.items(); ++item)
      for (int k = model.first_parameter[item]; k < model.first_parameter[item + 1]; ++k)
        result[item] += coordinates.log_prior(k, at[k], values);
    return result;
  };
  Vector current = log_densities(point);

  // In each round every item proposes its next parameter, or its whole position.
  struct Update {
    int item, first, size;
  };
  std::vector<int> next = model.first_parameter;
  for (std::vector<Update> round;; round.clear()) {
    Vector proposal = point;
    for (int item = 0; item < model.items(); ++item) {
      const int first = next[item];
      if (first == model.first_parameter[item + 1]) continue;
      const int size = model.parameters[first].slot < model.slopes(item) ? model.dims : 1;
      round.push_back({item, first, size}), next[item] += size;
      for (int k = first; k < first + size; ++k)
        proposal[k] += sizes[first] * state.random.normal();
    }
    if (round.empty()) break;
    const Vector proposed = log_densities(proposal);
    for (const auto& [item, first, size] : round) {
      const bool accept = state.random.accepts(proposed[item] - current[item]);
      if (accept)
        point.segment(first, size) = proposal.segment(first, size), current[item] = proposed[item];
      record(first, accept, gain);
    }
  }
  state.values = coordinates.values(point);
}

void Metropolis::update_respondents(State& state, double gain) {
  const Model& model = problem_.model;
  const std::size_t blocks = problem_.layout.blocks(), width = model.scores();
  std::vector<LaneTotals> current = likelihood_.by_respondent(state.values, state.scores);
  for (int group = 0; group < model.traits + (model.dims > 0); ++group) {
    const bool is_trait = group < model.traits;
    const std::size_t first = is_trait ? model.dims + group : 0, size = is_trait ? 1 : model.dims;
    const int entry = model.free() + group;
    const auto step =
        static_cast<float>(sizes[entry] / (is_trait ? state.values[model.deviation(group)]
                                                    : model.position_deviation));
    proposed_ = state.scores;
    noise_.resize(blocks * size);
    state.random.fill_normal(noise_.data(), noise_.size());
    for (std::size_t block = 0; block < blocks; ++block)
      for (std::size_t k = 0; k < size; ++k)
        proposed_[block * width + first + k] += noise_[block * size + k] * step;

    const auto& likelihoods = likelihood_.by_respondent(state.values, proposed_);
    double count = 0;
    for (std::size_t block = 0; block < blocks; ++block) {
      Lanes* now = &state.scores[block * width + first];
      const Lanes* then = &proposed_[block * width + first];
      Lanes log_ratio = likelihoods[block].minus(current[block]);
      for (std::size_t k = 0; k < size; ++k)
        log_ratio += (now[k] * now[k] - then[k] * then[k]) * .5f;
      const Lanes accept = log(state.random.uniform_lanes()) < log_ratio, taken = accept & 1.f;
      for (std::size_t k = 0; k < size; ++k) now[k] = select(accept, then[k], now[k]);
      for (int lane = 0; lane < kLanes; ++lane)
        current[block].lanes[lane] =
            (taken[lane] > 0 ? likelihoods[block] : current[block]).lanes[lane];
      const int real =
          std::min(kLanes, problem_.layout.respondents - static_cast<int>(block) * kLanes);
      for (int lane = 0; lane < real; ++lane) count += taken[lane];
    }
    record(entry, count / problem_.layout.respondents, gain);
  }
  state.log_likelihood = 0;
  for (const LaneTotals& block : current) state.log_likelihood += block.total();
}

void Metropolis::update_gamma(State& state, double gain) {
  const Model& model = problem_.model;
  const int slot = model.gamma(), entry = model.parameter_at[slot];
  // The proposal is on gamma and the prior on its logarithm, hence the Jacobian.
  const auto log_prior = [&](double gamma) {
    return GammaPrior(model, std::log(gamma)).log_density - std::log(gamma);
  };
  Vector values = state.values;
  values[slot] += sizes[entry] * state.random.normal();
  bool accept = false;
  if (values[slot] > 0) {
    const double log_likelihood = likelihood_.value(values, state.scores);
    accept = state.random.accepts(log_likelihood + log_prior(values[slot]) - state.log_likelihood -
                                  log_prior(state.values[slot]));
    if (accept) state.values = values, state.log_likelihood = log_likelihood;
  }
  record(entry, accept, gain);
}

}  // namespace lsirm
