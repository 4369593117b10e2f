// A small generator whose whole state fits in a checkpoint (xoshiro256++, Blackman and Vigna).
#pragma once

#include <cmath>
#include <random>

#include "support/math.hpp"

namespace lsirm {

// Scrambles a counter or a seed (the finaliser of SplitMix64).
inline std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// The top 23 bits as a float strictly between 0 and 1.
inline float to_unit(std::uint32_t bits) {
  return (static_cast<float>(static_cast<std::int32_t>(bits >> 9)) + .5f) * 0x1p-23f;
}

class Random {
 public:
  using result_type = std::uint64_t;
  std::array<std::uint64_t, 4> state;

  explicit Random(std::uint64_t seed) {
    for (auto& word : state) word = seed = scramble(seed);
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() {
    auto& [a, b, c, d] = state;
    const std::uint64_t result = rotate(a + d, 23) + a, shifted = b << 17;
    c ^= a, d ^= b, b ^= c, a ^= d, c ^= shifted, d = rotate(d, 45);
    return result;
  }

  double uniform() { return (static_cast<double>((*this)() >> 12) + .5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal() { return std::normal_distribution<double>()(*this); }
  double gamma(double shape) { return std::gamma_distribution<double>(shape)(*this); }
  bool accepts(double log_ratio) { return std::log(uniform()) < log_ratio; }  // never a NaN

  Lanes uniform_lanes() {
    std::uint32_t bits[kLanes];
    for (int lane = 0; lane < kLanes; lane += 2) {
      const std::uint64_t word = (*this)();
      bits[lane] = static_cast<std::uint32_t>(word);
      bits[lane + 1] = static_cast<std::uint32_t>(word >> 32);
    }
    Lanes result;
    for (int lane = 0; lane < kLanes; ++lane) result[lane] = to_unit(bits[lane]);
    return result;
  }

  void fill_normal(Lanes* values, std::size_t count) {  // Box and Muller
    for (std::size_t i = 0; i < count; ++i) values[i] = uniform_lanes();
    for (std::size_t i = 0; i < count; i += 2) values[i] = sqrt(log(values[i]) * -2.f);
    for (std::size_t i = 0; i < count; i += 2) {
      const auto [x, y] = on_circle((i + 1 < count ? values[i + 1] : uniform_lanes()) - .5f);
      if (i + 1 < count) values[i + 1] = values[i] * y;
      values[i] *= x;
    }
  }

 private:
  static std::uint64_t rotate(std::uint64_t x, int bits) { return x << bits | x >> (64 - bits); }
};

}  // namespace lsirm
