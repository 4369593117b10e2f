#include "marginal/respondents.hpp"

#include "support/random.hpp"

namespace lsirm {
namespace {

// Pools one block's weighted samples over the draws of the items.
class Pool {
 public:
  explicit Pool(const Problem& problem)
      : problem_(problem), width_(problem.model.scores()), features_(problem.model.features()) {}

  // Takes in the integrator's sample. Returns, for each lane, the features of the node at which
  // its weights add up to `share`.
  std::vector<Lanes> add(const Integrator& integrator, int block, const KernelInput& input,
                         const LaneTotals& log_likelihood, Lanes share) {
    std::vector<float> coefficients = input.coefficients;
    coefficients.back() = static_cast<float>(problem_.model.position_deviation);  // without gamma
    std::vector<Lanes> chosen, &powers = powers_.emplace_back(kMoments * width_, 0.f);
    for (int index = 0; index < integrator.nodes(); ++index) {
      problem_.population.features(coefficients.data(), integrator.node(index),
                                   problem_.covariates(block), features_.data());
      if (centre_.empty()) centre_ = features_, first_ = log_likelihood;
      if (chosen.empty()) chosen = features_;
      const Lanes weight = integrator.weight(index), take = (share > 0.f) & (weight > 0.f);
      share -= weight;
      for (int k = 0; k < width_; ++k) {
        chosen[k] = select(take, features_[k], chosen[k]);
        Lanes power = weight;
        for (int m = 0; m < kMoments; ++m)
          powers[m * width_ + k] += power *= features_[k] - centre_[k];
      }
    }
    evidence_.push_back(log_likelihood.minus(first_));
    return chosen;
  }

  // Each draw's weights sum to 1, which narrows a small sample. Weighing the draws by their
  // likelihood undoes that. The weights are bounded, or one draw would win on a very long test.
  void write(const int* order, int lanes, double* target) const {
    Lanes typical = 0.f, total = 0.f;
    for (const Lanes& evidence : evidence_)
      typical += evidence * (1.f / static_cast<float>(evidence_.size()));
    std::vector<Lanes> sums(kMoments * width_, 0.f);
    for (std::size_t draw = 0; draw < evidence_.size(); ++draw) {
      const Lanes weight = exp(min(max(evidence_[draw] - typical, -1.f), 1.f));
      total += weight;
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += weight * powers_[draw][k];
    }
    const std::size_t stride = std::size_t(problem_.layout.respondents) * width_;
    for (int lane = 0; lane < lanes; ++lane)
      for (int k = 0; k < width_; ++k) {
        const auto mean = [&](int m) -> double { return sums[m * width_ + k][lane] / total[lane]; };
        const double c = centre_[k][lane];
        double* cell = target + std::size_t(order[lane]) * width_ + k;
        cell[0] = mean(0) + c;
        cell[stride] = mean(1) + c * (2 * mean(0) + c);
        cell[2 * stride] = mean(2) + c * (3 * mean(1) + c * (3 * mean(0) + c));
      }
  }

 private:
  const Problem& problem_;
  const int width_;
  std::vector<Lanes> features_, centre_, evidence_;
  std::vector<std::vector<Lanes>> powers_;  // about the centre, for a float's sake
  LaneTotals first_;
};

}  // namespace

void integrate_respondents(const Problem& problem, const std::vector<Vector>& draws,
                           const std::uint64_t* seeds, Effort effort, const Team& team,
                           const RespondentResults& results) {
  const Layout& layout = problem.layout;
  const std::size_t width = problem.model.scores(), respondents = layout.respondents;
  std::vector<KernelInput> inputs;
  for (const Vector& values : draws) inputs.emplace_back(problem, values);
  std::vector<Integrator> integrators(std::min(team.threads, layout.blocks()), Integrator(problem));
  // Only a long test's peaks are so narrow that they move by their width from draw to draw.
  const bool long_tests = problem.model.items() > 150;

  team.for_each(layout.blocks(), [&](int block, int thread) {
    Integrator& integrator = integrators[thread];
    const int* order = &layout.order[block * kLanes];
    const int lanes = std::min(kLanes, layout.respondents - block * kLanes);
    Pool pool(problem);
    Peaks peaks;
    for (std::size_t draw = 0; draw < draws.size(); ++draw) {
      team.throw_if_stopped();
      integrator.select_block(block, inputs[draw]);
      if (draw == 0)
        peaks = integrator.locate();
      else if (long_tests)
        integrator.track(peaks);
      const bool restart = draw == 0 || results.log_likelihood;
      const LaneTotals value = integrator.integrate(peaks, restart ? seeds : nullptr, effort);
      if (results.log_likelihood) {
        for (int lane = 0; lane < lanes; ++lane)
          results.log_likelihood[draw * respondents + order[lane]] = value.lanes[lane];
        continue;
      }
      Lanes share = 0.f;
      for (int lane = 0; lane < lanes; ++lane)
        share[lane] =
            to_unit(static_cast<std::uint32_t>(scramble(seeds[order[lane]] ^ scramble(draw))));
      const std::vector<Lanes> chosen = pool.add(integrator, block, inputs[draw], value, share);
      for (int lane = 0; lane < lanes; ++lane)
        for (std::size_t k = 0; k < width; ++k)
          results.plausible[(draw * respondents + order[lane]) * width + k] = chosen[k][lane];
    }
    if (!results.log_likelihood) pool.write(order, lanes, results.moments);
  });
}

}  // namespace lsirm
