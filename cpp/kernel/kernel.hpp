// Runs the stages over the tiles of a layout. One kernel serves one thread.
#pragma once

#include "kernel/tile.hpp"

namespace lsirm {

// The item rows in single precision, with positions multiplied by gamma (unless the map is an
// inner product, where the respondents carry it).
std::vector<float> kernel_rows(const Model& model, const Vector& values);

// Where the sums over respondents go. Shared slots add to `panel`, lane by lane, from the panel's
// first slot. Gathered slots add to `by_lane` if it is set, and else to `totals` if that is.
struct RowSums {
  Lanes* panel = nullptr;
  Lanes* by_lane = nullptr;
  float* totals = nullptr;
};

class Kernel {
 public:
  Kernel(const Model& model, const Layout* layout);

  // Rounds the tip of each Euclidean distance off, over this radius, in what follows. Even 0 leaves
  // enough for a zero gradient at zero distance.
  void soften(float radius) { tile_.softening = radius * radius + 1e-20f; }

  // The log likelihood of each lane.
  Lanes value(const Layout::Run& run, const float* rows, const Lanes* features);

  // Adds each response's log likelihood to the sum of its item's first slot.
  void value_by_item(const Layout::Run& run, const float* rows, const Lanes* features,
                     const RowSums& sums);

  // Adds `weight` times the gradient to `feature_sums` and `sums`.
  void gradient(const Layout::Run& run, Mode mode, const float* rows, const Lanes* features,
                const Lanes& weight, Lanes* feature_sums, const RowSums& sums);

  // An item's predictor without its intercepts, and the probability of each of its categories.
  void predict(int item, const float* rows, const Lanes* features, Lanes& eta,
               Lanes* probabilities);

 private:
  struct Stages {
    StagePair traits, map;
    Stage family;
    bool small_divisors;
  };

  const Stages& stages(int shape, Mode mode, bool gathered) const {
    return stages_[(shape * 3 + static_cast<int>(mode)) * 2 + gathered];
  }
  void run_predictor(const Stages& chosen) {
    chosen.traits.predict(tile_);
    if (chosen.map.predict) chosen.map.predict(tile_);
  }
  template <class Finish>
  void for_each_tile(const Layout::Run& run, Mode mode, const float* rows, const Lanes* features,
                     const RowSums& sums, const Finish& finish);
  void gather(const Layout::Tile& tile, const float* rows);
  void scatter(const Layout::Tile& tile, const RowSums& sums) const;
  int row_size(int shape) const {
    return model_.dims + model_.shapes[shape].slopes() + model_.shapes[shape].own;
  }

  const Model& model_;
  const Layout* layout_;
  std::vector<Stages> stages_;
  Tile tile_;
  std::vector<Lanes> gathered_rows_, gathered_sums_;
  std::array<int, kTileSlots> gathered_starts_{};
};

}  // namespace lsirm
