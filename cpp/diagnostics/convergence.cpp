#include "diagnostics/convergence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace lsirm {
namespace {

// Unsigned integers in the order of the floats that they stand for, and back.
std::uint64_t ordered_bits(float value) {
  const auto bits = Eigen::numext::bit_cast<std::uint32_t>(value);
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}
double value_of(std::uint64_t entry) {
  const auto bits = static_cast<std::uint32_t>(entry >> 32);
  return Eigen::numext::bit_cast<float>(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

// Six times as fast as std::sort at a few thousand entries.
void sort_by_top_half(std::vector<std::uint64_t>& entries, std::vector<std::uint64_t>& spare) {
  for (int shift = 32; shift < 64; shift += 8) {
    std::array<int, 257> starts{};
    for (std::uint64_t entry : entries) ++starts[(entry >> shift & 255) + 1];
    for (int digit = 0; digit < 256; ++digit) starts[digit + 1] += starts[digit];
    for (std::uint64_t entry : entries) spare[starts[entry >> shift & 255]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace

ConvergenceCheck::ConvergenceCheck(int chains, int draws)
    : chains_(chains), draws_(draws), half_(draws / 2), scores_(half_, 2 * chains) {
  const auto count = static_cast<int>(scores_.size());
  sorted_.resize(count), spare_.resize(count), normal_scores_.resize(2 * count + 1);
  // Newton's method for normal quantiles, from the median outwards.
  double z = 0;
  for (int twice = count + 1; twice >= 2; --twice) {
    const double probability = (twice / 2. - .375) / (count + .25);
    for (double step = 1; std::abs(step) > 1e-4; z -= step)
      step = (std::erfc(-z / std::sqrt(2.)) / 2 - probability) * 2.5066282746 * std::exp(z * z / 2);
    normal_scores_[twice] = static_cast<float>(z);
    normal_scores_[2 * count + 2 - twice] = static_cast<float>(-z);
  }
}

template <class Key>
void ConvergenceCheck::assign_scores(const std::vector<std::uint64_t>& sorted, const Key& key) {
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    for (++end; end < sorted.size() && key(sorted[end]) == key(sorted[first]);) ++end;
    for (std::size_t k = first; k < end; ++k)  // ties share their mean rank
      scores_.data()[static_cast<std::uint32_t>(sorted[k])] = normal_scores_[first + 1 + end];
  }
}

// Centres each half of a chain, and returns R-hat.
double ConvergenceCheck::centre_and_compare() {
  const Eigen::RowVectorXf means = scores_.colwise().mean();
  scores_.rowwise() -= means;
  const auto halves = static_cast<double>(means.size());
  within_ = scores_.squaredNorm() / (halves * (half_ - 1));
  pooled_ =
      within_ * (half_ - 1) / half_ + (means.array() - means.mean()).square().sum() / (halves - 1);
  return std::sqrt(pooled_ / within_);
}

// Geyer's initial monotone sequence: sums of pairs of autocorrelations, while they stay positive.
double ConvergenceCheck::effective_size() const {
  const auto count = static_cast<double>(scores_.size());
  const auto correlation = [&](int lag) {
    double total = 0;
    for (Eigen::Index c = 0; c < scores_.cols(); ++c)
      total += scores_.col(c).head(half_ - lag).dot(scores_.col(c).tail(half_ - lag));
    return 1 - (within_ - total / count) / pooled_;
  };
  double time = -1, even = 1, pair = 1 + correlation(1), smallest = pair;
  for (int lag = 2; lag < half_ - 2 && pair > 0; lag += 2) {
    time += 2 * (smallest = std::min(smallest, pair));
    even = correlation(lag), pair = even + correlation(lag + 1);
  }
  time += pair >= 0 ? even : std::max(even, 0.);
  return count / std::max(time, 1 / std::log10(count));
}

Convergence ConvergenceCheck::operator()(const double* values) {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  if (half_ < 2) return {kNone, kNone};
  for (int column = 0, place = 0; column < 2 * chains_; ++column) {
    const double* start = values + column / 2 * draws_ + column % 2 * (draws_ - half_);
    for (int k = 0; k < half_; ++k, ++place)
      sorted_[place] = ordered_bits(static_cast<float>(start[k] - values[0])) << 32 | place;
  }
  sort_by_top_half(sorted_, spare_);
  if (!(value_of(sorted_.front()) < value_of(sorted_.back()))) return {kNone, kNone};
  assign_scores(sorted_, [](std::uint64_t entry) { return entry >> 32; });
  const double bulk = centre_and_compare(), ess = effective_size();

  // The same for the distance from the median, whose order follows from the one at hand.
  const auto middle = sorted_.begin() + sorted_.size() / 2;
  const double median = (value_of(middle[-1]) + value_of(*middle)) / 2;
  const auto distance = [&](std::uint64_t entry) { return std::abs(value_of(entry) - median); };
  std::merge(std::make_reverse_iterator(middle), sorted_.rend(), middle, sorted_.end(),
             spare_.begin(),
             [&](std::uint64_t a, std::uint64_t b) { return distance(a) < distance(b); });
  assign_scores(spare_, distance);
  return {ess, std::max(bulk, centre_and_compare())};
}

}  // namespace lsirm
