// The part of the predictor that is linear in the features: slopes times traits.
#include "kernel/tile.hpp"

namespace lsirm {
namespace {

void predict_nothing(Tile& tile) {
  for (int slot = 0; slot < tile.view.slots; ++slot) tile.eta[slot] = 0.f;
}

void predict_unit(Tile& tile) {
  const TileView view = tile.view;
  Lanes total = 0.f;
  for (int term : view.shape->terms) total += view.features[view.dims + term];
  if (has_unit_eta(*view.shape, view.dims))
    tile.unit_eta = total;
  else
    std::fill_n(tile.eta, view.slots, total);
}

void accumulate_unit(Tile& tile) {
  const TileView view = tile.view;
  Lanes total = 0.f;
  if (has_unit_eta(*view.shape, view.dims))
    total = tile.unit_eta;
  else
    for (int slot = 0; slot < view.slots; ++slot) total += tile.eta[slot];
  for (int term : view.shape->terms) view.feature_sums[view.dims + term] += total;
}

template <bool gathered>
void predict_sloped(Tile& tile) {
  const TileView view = tile.view;
  int k = 0;
  for (int term : view.shape->terms) {
    const Lanes feature = view.features[view.dims + term];
    for (int slot = 0; slot < view.slots; ++slot) {
      const Lanes slope = Row<gathered>(view, slot, view.dims)[k];
      tile.eta[slot] = k == 0 ? slope * feature : fma(slope, feature, tile.eta[slot]);
    }
    ++k;
  }
}

template <bool gathered>
void accumulate_sloped(Tile& tile) {
  const TileView view = tile.view;
  int k = 0;
  for (int term : view.shape->terms) {
    const Lanes feature = view.features[view.dims + term];
    Lanes total = view.feature_sums[view.dims + term];
    for (int slot = 0; slot < view.slots; ++slot) {
      const Row<gathered> slopes(view, slot, view.dims);
      const Lanes residual = tile.eta[slot];
      total = fma(residual, slopes[k], total);
      slopes.sum(k) = fma(residual, feature, slopes.sum(k));
    }
    view.feature_sums[view.dims + term] = total;
    ++k;
  }
}

}  // namespace

StagePair trait_stages(const Shape& shape, bool gathered) {
  if (shape.slope_sets == 0) return {predict_unit, accumulate_unit};
  if (shape.nominal || shape.terms.empty()) return {predict_nothing};
  if (gathered) return {predict_sloped<true>, accumulate_sloped<true>};
  return {predict_sloped<false>, accumulate_sloped<false>};
}

}  // namespace lsirm
