#include "samplers/item_blocks.hpp"

#include <cmath>

namespace lsirm {

constexpr int kLargestBlock = 32;
constexpr double kShrinkingForces = 8;  // for each row: their weight pulls correlations to 0

ItemBlocks::ItemBlocks(const Model& model) {
  Eigen::Index entries = 0;
  for (int item = 0; item < model.items(); ++item) {
    const int end = model.first_parameter[item + 1];
    int first = model.first_parameter[item];
    const int turning = model.exploratory ? model.own(item) : model.slopes(item);
    while (first < end && model.parameters[first].slot < turning) ++first;
    const int size = end - first;
    if (size < 2 || size > kLargestBlock) continue;
    blocks_.push_back({first, size, entries});
    entries += size * (size + 1) / 2;
  }
  factors.setZero(entries), products_.setZero(entries);
  update();
}

void ItemBlocks::observe(const Vector& force) {
  double* product = products_.data();
  for (const Block& block : blocks_)
    for (int row = 0; row < block.size; ++row)
      for (int column = 0; column <= row; ++column)
        *product++ += force[block.first + row] * force[block.first + column];
  ++observed_;
}

void ItemBlocks::update() {
  for (const Block& block : blocks_) {
    const double trust = observed_ / (observed_ + kShrinkingForces * block.size);
    for (int row = 0; row < block.size; ++row)
      for (int column = 0; column <= row; ++column) {
        const double squares =
            products_[at(block, row, row)] * products_[at(block, column, column)];
        double entry =
            row == column ? 1
                          : trust * products_[at(block, row, column)] / std::sqrt(squares + 1e-100);
        for (int k = 0; k < column; ++k)
          entry -= factors[at(block, row, k)] * factors[at(block, column, k)];
        factors[at(block, row, column)] =
            row == column ? 1 / std::sqrt(entry) : entry * factors[at(block, column, column)];
      }
  }
  products_ *= .98, observed_ *= .98;
}

Vector ItemBlocks::whiten(Vector force) const {
  const double* factor = factors.data();
  for (const Block& block : blocks_) {
    double* x = &force[block.first];
    for (int row = 0; row < block.size; ++row) {
      for (int k = 0; k < row; ++k) x[row] -= *factor++ * x[k];
      x[row] *= *factor++;
    }
  }
  return force;
}

Vector ItemBlocks::unwhiten(Vector momentum) const {
  for (const Block& block : blocks_) {
    double* x = &momentum[block.first];
    for (int row = block.size - 1; row >= 0; --row) {
      const double* factor = &factors[at(block, row, 0)];
      x[row] *= factor[row];
      for (int k = 0; k < row; ++k) x[k] -= factor[k] * x[row];
    }
  }
  return momentum;
}

}  // namespace lsirm
