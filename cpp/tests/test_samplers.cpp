#include "samplers/chain.hpp"
#include "tests/check.hpp"
#include "tests/study.hpp"

namespace lsirm::test {
namespace {

void check_state_stays_true(const Plan& plan) {
  const Study study(plan);
  for (Method method : {Method::hmc, Method::metropolis}) {
    context = plan.name() + (method == Method::hmc ? ", hmc" : ", metropolis");
    Chain chain(study.problem, 1, Team{});
    chain.scatter(study.truth);
    chain.burn_in(10, true);
    for (int iteration = 0; iteration < 12; ++iteration) {
      chain.advance(method, iteration < 8);
      const State& state = chain.state;
      CHECK_NEAR(state.log_likelihood,
                 study.log_likelihood(state.values, study.unpack(state.scores), study.answers),
                 1e-5 * static_cast<double>(study.answers.size()));
    }
    for (int slot = 0; slot < study.model().size(); ++slot)
      CHECK(study.model().is_free(slot) == (chain.state.values[slot] != study.truth[slot]));
  }
}

}  // namespace

TEST(samplers_keep_the_log_likelihood_true) {
  for (const auto& geometry : kGeometries) {
    Plan plan;
    plan.geometry = geometry.first, plan.spike = true;
    check_state_stays_true(plan);
    plan.families = kFamilies, plan.spike = false, plan.slopes = Slopes::positive;
    check_state_stays_true(plan);
  }
  Plan plan;
  plan.families = kFamilies, plan.structured = true, plan.slopes = Slopes::free;
  check_state_stays_true(plan.scattered());
  plan.dims = 0;
  check_state_stays_true(plan);
}

TEST(samplers_find_a_known_posterior) {
  const NormalStudy study;
  for (Method method : {Method::hmc, Method::metropolis}) {
    context = method == Method::hmc ? "hmc" : "metropolis";
    Chain chain(study.problem, 1, Team{});
    chain.scatter(study.truth);
    chain.burn_in(20, true);
    for (int k = 0; k < 200; ++k) chain.advance(method, true);
    const int draws = 3000;
    double mean = 0, square = 0;
    for (int k = 0; k < draws; ++k) {
      chain.advance(method, false);
      const double z = (study.average_intercept(chain.state.values) - study.mean) / study.deviation;
      mean += z / draws, square += z * z / draws;
    }
    CHECK_NEAR(mean, 0, .12);
    CHECK_NEAR(square, 1, .17);
  }
}

TEST(threads_change_no_draw) {
  Plan plan;
  plan.respondents = 6101, plan.items = 101, plan.missing = .01;
  const Study study(plan);
  CHECK(study.answers.size() > 600000);  // Likelihood keeps fewer on one thread
  const auto run = [&](int threads) {
    Chain chain(study.problem, 1, Team{threads});
    chain.place(study.truth);
    chain.burn_in(2, true);
    chain.advance(Method::hmc, true);
    chain.advance(Method::metropolis, true);
    return chain.state;
  };
  const State one = run(1), two = run(2);
  CHECK(one.values != study.truth && one.values == two.values);
  CHECK(one.log_likelihood == two.log_likelihood);
  for (std::size_t k = 0; k < one.scores.size(); ++k)
    CHECK(sum(abs(one.scores[k] - two.scores[k])) == 0);
}

}  // namespace lsirm::test
