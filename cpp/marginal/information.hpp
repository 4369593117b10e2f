// The precision of the marginal posterior: outer products of the respondents' gradients, plus
// the priors'. With many parameters it keeps one block for each item and one for the rest.
#pragma once

#include "model/model.hpp"
#include "support/cholesky.hpp"

namespace lsirm {

class OuterProducts {
 public:
  explicit OuterProducts(const Model& model);
  void add(const Eigen::MatrixXf& gradients);  // parameters x respondents
  std::size_t entries() const;

  std::vector<int> starts;  // of each block, then the end
  std::vector<Eigen::MatrixXf> blocks;
};

class Information {
 public:
  Information() = default;
  // `scale` makes up for respondents who were left out of `parts`. `diagonal` is added.
  Information(const std::vector<OuterProducts>& parts, double scale, const Vector& diagonal);

  Vector solve(const Vector& gradient) const { return by_block(gradient, &Cholesky::solve); }
  Vector shape_noise(const Vector& noise) const { return by_block(noise, &Cholesky::shape_noise); }
  bool is_dense() const { return factors_.size() <= 1; }

 private:
  Vector by_block(const Vector& vector, Matrix (Cholesky::*apply)(Matrix) const) const;

  std::vector<int> starts_;
  std::vector<Cholesky> factors_;
};

}  // namespace lsirm
