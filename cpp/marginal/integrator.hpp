// Integrates the scores of one block of respondents out of their likelihood.
//
// It is importance sampling on shifted quasi-random points. The proposal mixes up to two fitted
// peaks, since a map can leave a respondent on either side of a line of items, with a wide part
// that covers what they miss. A respondent's result does not depend on the others in the block.
#pragma once

#include "posterior/likelihood.hpp"

namespace lsirm {

// Nodes are added until their effective number reaches `effective`, or their number `most`. The
// relative error of a likelihood is then below 1 / sqrt(effective).
struct Effort {
  int effective, most;
};

// A normal approximation for each lane: mean + factor * noise, with an upper triangular factor.
struct Peak {
  std::vector<Lanes> mean, factor;
};
using Peaks = std::vector<Peak>;

class Integrator {
 public:
  explicit Integrator(const Problem& problem);

  void select_block(int block, const KernelInput& input) { block_ = block, input_ = &input; }

  Peaks locate();            // from nothing
  void track(Peaks& peaks);  // after a small change of the items

  // Returns the log marginal likelihood. `seeds` has one entry for each respondent of the problem;
  // if it is null, the points go on from those of the last call.
  LaneTotals integrate(const Peaks& peaks, const std::uint64_t* seeds, Effort effort);

  // The weighted sample that integrate() leaves. Each lane's weights sum to 1.
  int nodes() const { return static_cast<int>(weights_.size()); }
  const Lanes* node(int index) const { return &nodes_[std::size_t(index) * size_]; }
  const Lanes& weight(int index) const { return weights_[index]; }

  // The gradient of the log marginal likelihood, from that sample: Problem::sum_count() lanes.
  const std::vector<Lanes>& gradient();

 private:
  LaneTotals log_likelihood(const Lanes* scores);
  void add_gradient(const Lanes* scores, const Lanes& weight, bool for_items);
  void refit(Peak& peak, float damping);
  void move_mean(Peak& peak, const Lanes* step, Lanes doubtful);
  Lanes log_proposal(const Peaks& peaks, const Lanes* scores);
  std::vector<float> thin_axis() const;

  const Problem& problem_;
  const int size_;  // scores
  Kernel kernel_;
  int block_ = 0;
  const KernelInput* input_ = nullptr;
  std::vector<std::uint32_t> strides_;
  std::vector<Lanes> features_, by_feature_, by_score_, sums_, nodes_, weights_, work_;
  std::vector<Lanes> inverse_diagonals_, log_volumes_;
  std::vector<std::array<std::uint32_t, kLanes>> points_;  // integers, which wrap exactly
};

}  // namespace lsirm
