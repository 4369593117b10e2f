// What the stages of the kernel share while they work through one tile.
//
//   predictor      traits, then the map, add up to `eta`
//   family         turns `eta` into a log probability, or into its derivative (the residual)
//   accumulation   passes the residual back to traits, positions and item rows
//
// Stages are chosen at run time, once per tile, so geometries and families add up and do not
// multiply.
#pragma once

#include <type_traits>

#include "layout/layout.hpp"
#include "support/math.hpp"

namespace lsirm {

enum class Mode {
  force,     // a rough gradient
  gradient,  // an exact gradient
  value,     // the exact log likelihood
};

constexpr Accuracy accuracy_of(Mode mode) {
  return mode == Mode::force ? Accuracy::rough : Accuracy::exact;
}

// A tile's inputs and the places for its sums. Stages take a copy, which no store can alias.
struct TileView {
  const Shape* shape;
  int slots, dims;
  const int* row_starts;  // of each slot, in `rows` and `row_sums`
  const float* rows;      // shared slots: a float for each parameter; gathered slots: lanes
  Lanes* row_sums;
  const std::int8_t* codes;
  const float* scores;
  const Lanes* features;
  Lanes* feature_sums;
};

struct Tile {
  TileView view;
  float softening;            // the squared radius over which a distance's tip is rounded off
  Lanes unit_eta;             // where all slopes are 1, the traits' part of every slot's eta
  Lanes weight;               // multiplies every residual
  Lanes eta[kTileSlots];      // the family leaves the residual here, or a term of the log
  Lanes divisor[kTileSlots];  // log probability = eta - log(divisor)
  Lanes saved[kTileSlots];    // from the map's predictor to its accumulation
  std::array<Lanes, 2> carried[kTileSlots];  // from one part of a family to the next
};

using Stage = void (*)(Tile&);

// One item's parameters for each lane, and the sums of their gradients.
template <bool gathered>
class Row {
 public:
  LSIRM_INLINE Row(const TileView& view, int slot, int offset) {
    const int start = view.row_starts[slot] + offset;
    values_ = view.rows + start * (gathered ? kLanes : 1), sums_ = view.row_sums, start_ = start;
  }
  LSIRM_INLINE Lanes operator[](int k) const {
    if constexpr (gathered) return Lanes::load(values_ + k * kLanes);
    return values_[k];
  }
  LSIRM_INLINE Lanes& sum(int k) const { return sums_[start_ + k]; }

 private:
  const float* values_;
  Lanes* sums_;  // null where only values are wanted
  int start_;
};

// Turn a run-time choice into a compile-time one: choose(constant) returns a stage.
template <class Choose>
Stage with_flag(bool flag, const Choose& choose) {
  return flag ? choose(std::true_type{}) : choose(std::false_type{});
}

template <class Choose>
Stage with_mode(Mode mode, const Choose& choose) {
  if (mode == Mode::force) return choose(std::integral_constant<Mode, Mode::force>{});
  if (mode == Mode::gradient) return choose(std::integral_constant<Mode, Mode::gradient>{});
  return choose(std::integral_constant<Mode, Mode::value>{});
}

struct StagePair {
  Stage predict = nullptr, accumulate = nullptr;
};

// Where slopes are 1 and a map follows, the traits' part goes into `unit_eta` alone, and the map's
// accumulation leaves the sum of the residuals there.
inline bool has_unit_eta(const Shape& shape, int dims) { return shape.slope_sets == 0 && dims > 0; }

StagePair trait_stages(const Shape& shape, bool gathered);
StagePair map_stages(Geometry geometry, int dims, Mode mode, bool gathered);
Stage family_stage(const Shape& shape, Mode mode, bool gathered);
// Whether all divisors lie between 1 and 2, which makes their logarithms cheaper.
bool has_small_divisors(const Shape& shape);

}  // namespace lsirm
