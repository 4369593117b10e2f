#include "diagnostics/convergence.hpp"
#include "support/random.hpp"
#include "tests/check.hpp"

namespace lsirm::test {

TEST(diagnostics_match_an_autoregression) {
  constexpr int kChains = 4, kDraws = 4001;
  ConvergenceCheck convergence(kChains, kDraws);
  Random random(1);
  for (double correlation : {-.3, 0., .7}) {
    context = "correlation " + std::to_string(correlation);
    std::vector<double> draws(kChains * kDraws);
    double x = 0;
    for (double& draw : draws) draw = x = correlation * x + random.normal();
    const double expected = kChains * kDraws * (1 - correlation) / (1 + correlation);
    CHECK_NEAR(convergence(draws.data()).ess, expected, .15 * expected);
    CHECK_NEAR(convergence(draws.data()).rhat, 1, .005);
    for (int k = 0; k < kDraws; ++k) draws[k] *= 3;  // only the folded R-hat sees this
    CHECK(convergence(draws.data()).rhat > 1.05);
    for (int k = 0; k < kDraws; ++k) draws[k] = draws[k] / 3 + 2;
    CHECK(convergence(draws.data()).rhat > 1.1);
  }
}

TEST(diagnostics_of_constant_or_short_chains_are_undefined) {
  for (int length = 1; length < 10; ++length) {
    context = std::to_string(length) + " draws";
    ConvergenceCheck convergence(2, length);
    std::vector<double> draws(2 * length, 1.);
    CHECK(std::isnan(convergence(draws.data()).ess));
    Random random(1);
    for (double& draw : draws) draw = random.normal();
    CHECK(std::isnan(convergence(draws.data()).ess) == (length < 4));
  }
}

}  // namespace lsirm::test
