// One float for each respondent of a block, held in two vector registers.
//
// This wraps Eigen's packets and not its arrays: an array's `select` is scalar code, and
// expression templates would triple the time of a build that runs once per instruction set.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>

#if defined(_MSC_VER)
#define LSIRM_INLINE __forceinline
#else
#define LSIRM_INLINE inline __attribute__((always_inline))
#endif

namespace lsirm {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<float>::type;
inline constexpr int kPacketSize = simd::packet_traits<float>::size;
inline constexpr int kLanes = 2 * kPacketSize;

struct Lanes {
  Packet low, high;

  Lanes() = default;
  LSIRM_INLINE Lanes(Packet first, Packet second) : low(first), high(second) {}
  LSIRM_INLINE Lanes(float value) : low(simd::pset1<Packet>(value)), high(low) {}
  // Spelled out, because GCC copies a trivial struct of vectors in 16-byte pieces.
  LSIRM_INLINE Lanes(const Lanes& other) : low(other.low), high(other.high) {}
  LSIRM_INLINE Lanes& operator=(const Lanes& other) {
    low = other.low, high = other.high;
    return *this;
  }

  static LSIRM_INLINE Lanes load(const float* values) {
    return {simd::ploadu<Packet>(values), simd::ploadu<Packet>(values + kPacketSize)};
  }
  static LSIRM_INLINE Lanes load(const std::int8_t* codes) {
    return {widen(codes), widen(codes + kPacketSize)};
  }
  static LSIRM_INLINE Lanes from_bits(std::uint32_t bits) {
    return Eigen::numext::bit_cast<float>(bits);
  }

  float& operator[](int lane) { return reinterpret_cast<float*>(this)[lane]; }
  float operator[](int lane) const { return reinterpret_cast<const float*>(this)[lane]; }

 private:
  static LSIRM_INLINE Packet widen(const std::int8_t* codes) {
#if defined(EIGEN_VECTORIZE_AVX512)
    return _mm512_cvtepi32_ps(
        _mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(codes))));
#elif defined(EIGEN_VECTORIZE_AVX2)
    return _mm256_cvtepi32_ps(
        _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(codes))));
#else
    float values[kPacketSize];
    for (int lane = 0; lane < kPacketSize; ++lane) values[lane] = codes[lane];
    return simd::ploadu<Packet>(values);
#endif
  }
};

#define LSIRM_UNARY(name, packet_function)                    \
  LSIRM_INLINE Lanes name(const Lanes& x) {                   \
    return {packet_function(x.low), packet_function(x.high)}; \
  }
#define LSIRM_BINARY(name, packet_function)                                  \
  LSIRM_INLINE Lanes name(const Lanes& x, const Lanes& y) {                  \
    return {packet_function(x.low, y.low), packet_function(x.high, y.high)}; \
  }

LSIRM_UNARY(operator-, simd::pnegate)
LSIRM_UNARY(abs, simd::pabs)
LSIRM_UNARY(sqrt, simd::psqrt)
LSIRM_UNARY(log, simd::plog)
LSIRM_BINARY(operator+, simd::padd)
LSIRM_BINARY(operator-, simd::psub)
LSIRM_BINARY(operator*, simd::pmul)
LSIRM_BINARY(operator/, simd::pdiv)
LSIRM_BINARY(min, simd::pmin)
LSIRM_BINARY(max, simd::pmax)
// Comparisons give masks, with all bits set or none: `mask & x` is x or 0.
LSIRM_BINARY(operator<, simd::pcmp_lt)
LSIRM_BINARY(operator==, simd::pcmp_eq)
LSIRM_BINARY(operator&, simd::pand)
LSIRM_BINARY(operator|, simd::por)
LSIRM_BINARY(operator^, simd::pxor)

LSIRM_INLINE Lanes operator>(const Lanes& x, const Lanes& y) { return y < x; }
LSIRM_INLINE Lanes& operator+=(Lanes& x, const Lanes& y) { return x = x + y; }
LSIRM_INLINE Lanes& operator-=(Lanes& x, const Lanes& y) { return x = x - y; }
LSIRM_INLINE Lanes& operator*=(Lanes& x, const Lanes& y) { return x = x * y; }

// x * y + z
LSIRM_INLINE Lanes fma(const Lanes& x, const Lanes& y, const Lanes& z) {
  return {simd::pmadd(x.low, y.low, z.low), simd::pmadd(x.high, y.high, z.high)};
}
LSIRM_INLINE Lanes select(const Lanes& mask, const Lanes& yes, const Lanes& no) {
  return {simd::pselect(mask.low, yes.low, no.low), simd::pselect(mask.high, yes.high, no.high)};
}
LSIRM_INLINE float sum(const Lanes& x) { return simd::predux(simd::padd(x.low, x.high)); }
LSIRM_INLINE bool any(const Lanes& mask) { return sum(mask & 1.f) > 0; }

// One double for each lane, for sums too long for a float.
struct LaneTotals {
  std::array<double, kLanes> lanes{};

  void add(const Lanes& x) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += x[lane];
  }
  Lanes minus(const LaneTotals& other) const {
    Lanes difference;
    for (int lane = 0; lane < kLanes; ++lane)
      difference[lane] = static_cast<float>(lanes[lane] - other.lanes[lane]);
    return difference;
  }
  double total() const {
    double result = 0;
    for (double value : lanes) result += value;
    return result;
  }
};

}  // namespace lsirm
