// What differs most between instruction sets: elementary functions and random lanes.
#include "support/random.hpp"
#include "tests/check.hpp"

namespace lsirm::test {

TEST(elementary_functions_keep_their_accuracy) {
  Random random(1);
  for (int round = 0; round < 2048 / kLanes; ++round) {
    const Lanes unit = random.uniform_lanes(), x = (unit - .5f) * 20.f, y = exp(x * 4.f);
    for (int lane = 0; lane < kLanes; ++lane) {
      const double power = std::exp(double{x[lane]}), positive = y[lane];
      CHECK_NEAR(exp<Accuracy::exact>(x)[lane] / power, 1, 2e-6);
      CHECK_NEAR(exp<Accuracy::rough>(x)[lane] / power, 1, 4e-4);
      CHECK_NEAR(reciprocal<Accuracy::exact>(y)[lane] * positive, 1, 2e-7);
      CHECK_NEAR(reciprocal<Accuracy::rough>(y)[lane] * positive, 1, 4e-4);
      CHECK_NEAR(inverse_root<Accuracy::exact>(y)[lane] * std::sqrt(positive), 1, 5e-7);
      CHECK_NEAR(inverse_root<Accuracy::rough>(y)[lane] * std::sqrt(positive), 1, 4e-4);
      CHECK_NEAR(sqrt(y)[lane] / std::sqrt(positive), 1, 5e-7);
      CHECK_NEAR(log(y)[lane], std::log(positive), 5e-6);
      CHECK_NEAR(log1p_in_range(unit)[lane], std::log1p(double{unit[lane]}), 3e-7);
      const double angle = 2 * std::acos(-1.) * (unit[lane] - .5f);
      CHECK_NEAR(on_circle(unit - .5f)[0][lane], std::cos(angle), 1e-6);
      CHECK_NEAR(on_circle(unit - .5f)[1][lane], std::sin(angle), 1e-6);
    }
  }
  CHECK(sum(sqrt(Lanes(0.f))) == 0);
}

TEST(every_lane_draws_standard_normals) {
  constexpr int kCount = 4001;
  std::vector<Lanes> draws(kCount);
  Random(1).fill_normal(draws.data(), kCount);
  for (int lane = 0; lane < kLanes; ++lane) {
    double mean = 0, square = 0, fourth = 0, with_neighbour = 0;
    for (const Lanes& draw : draws) {
      const double x = draw[lane];
      mean += x, square += x * x, fourth += x * x * x * x;
      with_neighbour += x * draw[(lane + 1) % kLanes];
    }
    const double error = 4.5 * std::sqrt(kCount);
    CHECK_NEAR(mean, 0, error);
    CHECK_NEAR(square, kCount, error * std::sqrt(2));
    CHECK_NEAR(fourth, 3 * kCount, error * std::sqrt(96));
    CHECK_NEAR(with_neighbour, 0, error);
  }
}

}  // namespace lsirm::test
