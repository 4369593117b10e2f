// Takes out the correlations among one item's own parameters, such as its slopes on two similar
// traits, or its easiness and guessing. They are those of the force, whose covariance is the mean
// Hessian. Positions take no part, since the map keeps turning.
#pragma once

#include "model/model.hpp"

namespace lsirm {

class ItemBlocks {
 public:
  explicit ItemBlocks(const Model& model);

  void observe(const Vector& force);
  void update();  // from what was observed, the recent more than the old

  // With the correlations C = L L^T, these give L^-1 x and L^-T x.
  Vector whiten(Vector force) const;
  Vector unwhiten(Vector momentum) const;

  Vector factors;  // each block's L, row by row, with reciprocals on the diagonal

 private:
  struct Block {
    int first, size;
    Eigen::Index entries;  // where its rows start
  };
  static Eigen::Index at(const Block& block, int row, int column) {
    return block.entries + row * (row + 1) / 2 + column;
  }

  std::vector<Block> blocks_;
  Vector products_;
  double observed_ = 0;
};

}  // namespace lsirm
