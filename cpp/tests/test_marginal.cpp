#include "marginal/mode.hpp"
#include "marginal/respondents.hpp"
#include "tests/check.hpp"
#include "tests/study.hpp"

namespace lsirm::test {
namespace {

struct Integrals {
  Integrals(const Study& study, Effort effort, int threads)
      : log_likelihood(2 * study.respondents.size(), NAN),
        moments(kMoments * study.respondents.size() * study.model().scores(), NAN),
        plausible(log_likelihood.size() * study.model().scores(), NAN) {
    for (const RespondentResults& results :
         {RespondentResults{log_likelihood.data()}, {nullptr, moments.data(), plausible.data()}})
      integrate_respondents(*study.problem, {study.truth, study.truth},
                            study.problem->layout.fingerprints.data(), effort, Team{threads},
                            results);
  }
  std::vector<double> log_likelihood, moments;
  std::vector<float> plausible;
};

// The marginal likelihood and the mean ability of one respondent, on a grid of two scores.
std::pair<double, double> on_a_grid(const Study& study, int j) {
  constexpr double kStep = .25;
  std::vector<Respondent> people = study.respondents;
  auto& scores = people[j].scores;
  double mass = 0, ability = 0;
  for (scores[0] = -4.5; scores[0] <= 4.5; scores[0] += kStep)
    for (scores[1] = -4.5; scores[1] <= 4.5; scores[1] += kStep) {
      const double weight =
          std::exp(study.log_likelihood(study.truth, people, study.by_respondent[j]) -
                   (scores[0] * scores[0] + scores[1] * scores[1]) / 2);
      mass += weight;
      ability += weight * plain_features(study.model(), study.truth.data(), people[j])[1];
    }
  return {std::log(mass * kStep * kStep / (2 * std::acos(-1.))), ability / mass};
}

}  // namespace

TEST(marginal_likelihood_and_scores_match_a_grid) {
  Plan shared;
  shared.families = kFamilies, shared.dims = 1, shared.respondents = 39;
  for (const Plan& plan : {shared, shared.scattered()}) {
    context = plan.name();
    const Study study(plan);
    CHECK(study.gathers() == (plan.answers_each > 0));
    const Integrals found(study, {200, 1600}, 1);
    for (int j = 2; j < plan.respondents; j += 3) {
      const auto [log_likelihood, ability] = on_a_grid(study, j);
      CHECK_NEAR(found.log_likelihood[j], log_likelihood, .05);
      CHECK_NEAR(found.moments[j * 2 + 1], ability, .05);
    }
  }
}

TEST(marginal_mode_is_that_of_a_known_posterior) {
  const NormalStudy study;
  Vector start = study.truth;
  for (const Parameter& parameter : study.model().parameters) start[parameter.slot] = -1;
  ModeSearch search(study.problem, start, Team{});
  CHECK(search.climb(64, 1e-4, 50) <= 1e-4);
  CHECK_NEAR(study.average_intercept(search.values()), study.mean, .05 * study.deviation);
  const Matrix draws = search.approximate_draws(1000, 64, 1);
  double square = 0;
  for (int k = 0; k < draws.cols(); ++k)
    square += std::pow(study.average_intercept(draws.col(k)) - study.mean, 2) / 1000;
  // Outer products of so few respondents give the information only roughly.
  CHECK_NEAR(std::sqrt(square), study.deviation, .3 * study.deviation);
}

TEST(threads_change_no_marginal_result) {
  Plan plan;
  plan.families = kFamilies, plan.structured = true, plan.slopes = Slopes::positive;
  plan.items = 7, plan.respondents = 16 * kLanes + 3;  // a task of the search has 16 blocks
  const Study study(plan);
  const Integrals one(study, {4, 8}, 1), two(study, {4, 8}, 2);
  CHECK(one.log_likelihood == two.log_likelihood);  // false for a NaN, so all were written
  CHECK(one.moments == two.moments && one.plausible == two.plausible);
  const auto climb = [&](int threads) {
    ModeSearch search(study.problem, study.truth, Team{threads});
    const double before = search.log_density({16, 16});
    search.climb(16, .01, 3);
    CHECK(search.log_density({16, 16}) > before);
    return search.approximate_draws(3, 16, 1);
  };
  CHECK(climb(1) == climb(2));
}

}  // namespace lsirm::test
