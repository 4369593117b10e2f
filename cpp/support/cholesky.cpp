#include "support/cholesky.hpp"

#include <Eigen/Cholesky>
#include <limits>

namespace lsirm {

Cholesky::Cholesky(const Eigen::MatrixXd& matrix) : lower_(matrix) {
  if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(lower_).info() != Eigen::Success)
    lower_.setConstant(std::numeric_limits<double>::quiet_NaN());
}

double Cholesky::log_determinant() const { return 2 * lower_.diagonal().array().log().sum(); }

Eigen::MatrixXd Cholesky::solve(Eigen::MatrixXd right) const {
  for (Eigen::Index column = 0; column < right.cols(); ++column)
    lower_.triangularView<Eigen::Lower>().solveInPlace(right.col(column));
  return shape_noise(std::move(right));
}

Eigen::MatrixXd Cholesky::shape_noise(Eigen::MatrixXd noise) const {
  for (Eigen::Index column = 0; column < noise.cols(); ++column)
    lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(noise.col(column));
  return noise;
}

void add_outer_products(const Eigen::Ref<const Eigen::MatrixXf>& columns, Eigen::MatrixXf& sum) {
  sum.selfadjointView<Eigen::Lower>().rankUpdate(columns);
}

}  // namespace lsirm
