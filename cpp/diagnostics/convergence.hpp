// Bulk effective sample size and rank-normalised R-hat (Vehtari et al. 2021), for many quantities.
//
// A fit checks hundreds of quantities several times, which would take longer than the sampling
// if each were a separate call from Python.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace lsirm {

struct Convergence {
  double ess, rhat;  // NaN for a constant, or for fewer than four draws
};

class ConvergenceCheck {
 public:
  ConvergenceCheck(int chains, int draws);
  Convergence operator()(const double* values);  // chains x draws

 private:
  template <class Key>
  void assign_scores(const std::vector<std::uint64_t>& sorted, const Key& key);
  double centre_and_compare();
  double effective_size() const;

  int chains_, draws_, half_;
  std::vector<float> normal_scores_;           // by twice the rank
  std::vector<std::uint64_t> sorted_, spare_;  // a value's bits, then its place
  Eigen::MatrixXf scores_;                     // one column for each half of a chain
  double within_ = 0, pooled_ = 0;             // variances
};

}  // namespace lsirm
