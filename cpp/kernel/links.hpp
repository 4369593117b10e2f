// Inverse links. Each gives both tails to full relative precision between kLow and kHigh, where
// they are still above 1e-30. Beyond, a log probability goes on as a line of the given slope.
#pragma once

#include "support/math.hpp"

namespace lsirm {

struct Tails {
  Lanes below, above, density;  // F(x), 1 - F(x), F'(x)
};

struct Logit {
  static constexpr float kLow = -60, kHigh = 60, kLowSlope = 1, kHighSlope = 1;
  template <Accuracy accuracy>
  static LSIRM_INLINE Tails tails(const Lanes& x) {
    const Lanes odds = exp2_in_range<accuracy>(x * kLog2E);
    const Lanes above = reciprocal<accuracy>(odds + 1.f), below = odds * above;
    return {below, above, below * above};
  }
};

struct Probit {
  static constexpr float kLow = -11, kHigh = 11, kLowSlope = 11.0895f, kHighSlope = kLowSlope;
  template <Accuracy accuracy>
  static LSIRM_INLINE Tails tails(const Lanes& x) {
    const Lanes density = exp2_in_range<accuracy>(x * x * (-.5f * kLog2E)) * .39894228f;
    // Mills' ratio over t is smooth in t. These fits have relative errors of 4e-5 and 4e-7.
    const Lanes t = reciprocal<accuracy>(fma(abs(x), .25f, 1.f));
    const Lanes ratio =
        accuracy == Accuracy::rough
            ? polynomial(t, .254138868f, .201073437f, .454279686f, -.262819213f, .606597412f)
            : polynomial(t, .249704919f, .254556141f, .205911012f, .294353012f, .00672276744f,
                         .210375444f, .103425477f, -.0717351461f);
    const Lanes small = density * t * ratio, large = 1.f - small, negative = x < 0.f;
    return {select(negative, small, large), select(negative, large, small), density};
  }
};

struct ComplementaryLogLog {
  static constexpr float kLow = -60, kHigh = 4.1f, kLowSlope = 1, kHighSlope = 60.3403f;
  template <Accuracy accuracy>
  static LSIRM_INLINE Tails tails(const Lanes& x) {
    const Lanes rate = exp2_in_range<accuracy>(x * kLog2E);
    const Lanes above = exp2_in_range<accuracy>(rate * -kLog2E);
    const Lanes series = rate * polynomial(rate, 1.f, -1.f / 2, 1.f / 6, -1.f / 24, 1.f / 120);
    return {select(rate < .2f, series, 1.f - above), above, rate * above};
  }
};

struct LogLog {
  using Mirror = ComplementaryLogLog;
  static constexpr float kLow = -Mirror::kHigh, kHigh = -Mirror::kLow;
  static constexpr float kLowSlope = Mirror::kHighSlope, kHighSlope = Mirror::kLowSlope;
  template <Accuracy accuracy>
  static LSIRM_INLINE Tails tails(const Lanes& x) {
    const Tails mirrored = Mirror::tails<accuracy>(-x);
    return {mirrored.above, mirrored.below, mirrored.density};
  }
};

}  // namespace lsirm
