#include "marginal/information.hpp"

namespace lsirm {

constexpr int kMostDenseParameters = 2000;

OuterProducts::OuterProducts(const Model& model)
    : starts(model.free() > kMostDenseParameters ? model.first_parameter : std::vector<int>{0}) {
  starts.push_back(model.free());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  for (std::size_t k = 1; k < starts.size(); ++k)
    blocks.push_back(Eigen::MatrixXf::Zero(starts[k] - starts[k - 1], starts[k] - starts[k - 1]));
}

void OuterProducts::add(const Eigen::MatrixXf& gradients) {
  for (std::size_t k = 0; k < blocks.size(); ++k) {
    const auto rows = gradients.middleRows(starts[k], blocks[k].rows());
    if (!rows.isZero(0)) add_outer_products(rows, blocks[k]);
  }
}

std::size_t OuterProducts::entries() const {
  std::size_t total = 0;
  for (const auto& block : blocks) total += block.size();
  return total;
}

Information::Information(const std::vector<OuterProducts>& parts, double scale,
                         const Vector& diagonal)
    : starts_(parts.front().starts) {
  for (std::size_t k = 0; k + 1 < starts_.size(); ++k) {
    const int size = starts_[k + 1] - starts_[k];
    Matrix precision = Matrix::Zero(size, size);
    for (const OuterProducts& part : parts) precision += scale * part.blocks[k].cast<double>();
    precision.diagonal() *= 1 + 1e-6;  // outweighs the rounding of float sums
    precision.diagonal() += diagonal.segment(starts_[k], size);
    factors_.emplace_back(precision);
  }
}

Vector Information::by_block(const Vector& vector, Matrix (Cholesky::*apply)(Matrix) const) const {
  Vector result(vector.size());
  for (std::size_t k = 0; k < factors_.size(); ++k) {
    const int size = starts_[k + 1] - starts_[k];
    result.segment(starts_[k], size) = (factors_[k].*apply)(vector.segment(starts_[k], size));
  }
  return result;
}

}  // namespace lsirm
