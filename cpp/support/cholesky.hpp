// Dense linear algebra, compiled once: Eigen's blocked kernels are slow to build.
#pragma once

#include <Eigen/Core>

namespace lsirm {

class Cholesky {
 public:
  explicit Cholesky(const Eigen::MatrixXd& matrix);  // reads the lower triangle

  // NaN unless the matrix was positive definite.
  double log_determinant() const;
  Eigen::MatrixXd solve(Eigen::MatrixXd right) const;
  // Turns standard normal columns into draws whose precision is the matrix.
  Eigen::MatrixXd shape_noise(Eigen::MatrixXd noise) const;

 private:
  Eigen::MatrixXd lower_;
};

// Adds columns * columns^T to the lower triangle of `sum`.
void add_outer_products(const Eigen::Ref<const Eigen::MatrixXf>& columns, Eigen::MatrixXf& sum);

}  // namespace lsirm
