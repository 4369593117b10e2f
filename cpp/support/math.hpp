// Elementary functions on lanes, each in two accuracies.
#pragma once

#include "support/lanes.hpp"

namespace lsirm {

// Rough results (to about 3e-4) only ever steer a sampler. Exact ones have float precision.
enum class Accuracy { rough, exact };

inline constexpr float kLog2E = 1.44269504f, kLn2 = .693147181f;

namespace detail {

using IntegerPacket = simd::unpacket_traits<Packet>::integer_packet;

LSIRM_INLINE Packet low_bits_to_exponent(Packet x) {
  return simd::preinterpret<Packet>(
      simd::plogical_shift_left<23>(simd::preinterpret<IntegerPacket>(x)));
}
LSIRM_INLINE Packet exponent_to_low_bits(Packet x) {
  return simd::preinterpret<Packet>(
      simd::plogical_shift_right<23>(simd::preinterpret<IntegerPacket>(x)));
}

#if defined(EIGEN_VECTORIZE_AVX512)
LSIRM_INLINE Packet rough_reciprocal(Packet x) { return _mm512_rcp14_ps(x); }
LSIRM_INLINE Packet rough_inverse_root(Packet x) { return _mm512_rsqrt14_ps(x); }
#elif defined(EIGEN_VECTORIZE_AVX)
LSIRM_INLINE Packet rough_reciprocal(Packet x) { return _mm256_rcp_ps(x); }
LSIRM_INLINE Packet rough_inverse_root(Packet x) { return _mm256_rsqrt_ps(x); }
#elif defined(EIGEN_VECTORIZE_SSE)
LSIRM_INLINE Packet rough_reciprocal(Packet x) { return _mm_rcp_ps(x); }
LSIRM_INLINE Packet rough_inverse_root(Packet x) { return _mm_rsqrt_ps(x); }
#else  // NEON's bare estimates have only eight bits
LSIRM_INLINE Packet rough_reciprocal(Packet x) { return simd::pdiv(simd::pset1<Packet>(1), x); }
LSIRM_INLINE Packet rough_inverse_root(Packet x) { return simd::prsqrt(x); }
#endif

LSIRM_UNARY(low_bits_to_exponent, low_bits_to_exponent)
LSIRM_UNARY(exponent_to_low_bits, exponent_to_low_bits)
LSIRM_UNARY(rough_reciprocal, rough_reciprocal)
LSIRM_UNARY(rough_inverse_root, rough_inverse_root)

}  // namespace detail

template <Accuracy accuracy>
LSIRM_INLINE Lanes reciprocal(const Lanes& x) {
  if constexpr (accuracy == Accuracy::rough) return detail::rough_reciprocal(x);
  return 1.f / x;
}

template <Accuracy accuracy>
LSIRM_INLINE Lanes inverse_root(const Lanes& x) {
  const Lanes estimate = detail::rough_inverse_root(x);
  if constexpr (accuracy == Accuracy::rough) return estimate;
  return estimate * fma(x * estimate, estimate * -.5f, 1.5f);  // one Newton step
}

// Coefficients run from the constant term up.
template <class... Rest>
LSIRM_INLINE Lanes polynomial(const Lanes& x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0)
    return first;
  else
    return fma(polynomial(x, rest...), x, first);
}

// 2^x, for x within ±126.
template <Accuracy accuracy>
LSIRM_INLINE Lanes exp2_in_range(const Lanes& x) {
  // Adding this rounds x and leaves the biased exponent of the result in the lowest bits.
  constexpr float kRounder = 12582912.f + 127.f;
  const Lanes rounded = x + kRounder, fraction = x - (rounded - kRounder);
  const Lanes power = detail::low_bits_to_exponent(rounded);
  if constexpr (accuracy == Accuracy::rough)
    return power * polynomial(fraction, 0.999928071f, 0.693260997f, 0.242611167f, 0.0551716307f);
  return power * polynomial(fraction, 1.f, 0.693146978f, 0.240222421f, 0.0555073376f,
                            0.00967151361f, 0.00132647246f);
}

// e^x, for x up to 87. It levels off at e^-80, which keeps denormals out of later products.
template <Accuracy accuracy = Accuracy::exact>
LSIRM_INLINE Lanes exp(const Lanes& x) {
  return exp2_in_range<accuracy>(max(x, -80.f) * kLog2E);
}

// log(1 + x), for x from 0 to 1, to 4e-8.
LSIRM_INLINE Lanes log1p_in_range(const Lanes& x) {
  return x * polynomial(x, 0.999996423f, -0.49987404f, 0.331798212f, -0.240730583f, 0.16764747f,
                        -0.0953220182f, 0.0360842177f, -0.00645253436f);
}

// The point of the unit circle at the angle 2 pi x, for x within ±1/2, by way of half that angle.
LSIRM_INLINE std::array<Lanes, 2> on_circle(const Lanes& x) {
  const Lanes half = x * 3.14159265f, squared = half * half;
  const Lanes sine = half * polynomial(squared, 1.f, -1.f / 6, 1.f / 120, -1.f / 5040, 1.f / 362880,
                                       -1.f / 39916800);
  const Lanes cosine = polynomial(squared, 1.f, -1.f / 2, 1.f / 24, -1.f / 720, 1.f / 40320,
                                  -1.f / 3628800, 1.f / 479001600);
  return {cosine * cosine - sine * sine, 2.f * sine * cosine};
}

// The logarithm of a long product of positive factors, at the price of one logarithm.
class LogProduct {
 public:
  LSIRM_INLINE void multiply(const Lanes& factor) {
    const Lanes product = mantissa_ * factor;
    constexpr float kTwoTo23 = 8388608.f;
    exponent_ += (detail::exponent_to_low_bits(product) | kTwoTo23) - (kTwoTo23 + 127.f);
    mantissa_ = (product & Lanes::from_bits(0x007fffff)) | 1.f;
  }
  Lanes logarithm() const { return fma(exponent_, kLn2, log(mantissa_)); }

 private:
  Lanes mantissa_ = 1.f, exponent_ = 0.f;
};

}  // namespace lsirm
