#include "kernel/kernel.hpp"

namespace lsirm {

std::vector<float> kernel_rows(const Model& model, const Vector& values) {
  std::vector<float> rows(model.rows.back());
  for (std::size_t slot = 0; slot < rows.size(); ++slot)
    rows[slot] = static_cast<float>(values[slot]);
  if (model.geometry == Geometry::inner_product) return rows;
  const double gamma = values[model.gamma()];
  for (int item = 0; item < model.items(); ++item)
    for (int slot = model.rows[item]; slot < model.slopes(item); ++slot)
      rows[slot] = static_cast<float>(gamma * values[slot]);
  return rows;
}

Kernel::Kernel(const Model& model, const Layout* layout) : model_(model), layout_(layout) {
  int longest = 0;
  for (int shape = 0; shape < static_cast<int>(model.shapes.size()); ++shape) {
    longest = std::max(longest, row_size(shape));
    for (Mode mode : {Mode::force, Mode::gradient, Mode::value})
      for (bool gathered : {false, true})
        stages_.push_back({trait_stages(model.shapes[shape], gathered),
                           map_stages(model.geometry, model.dims, mode, gathered),
                           family_stage(model.shapes[shape], mode, gathered),
                           has_small_divisors(model.shapes[shape])});
  }
  gathered_rows_.assign(kTileSlots * longest, 0.f), gathered_sums_ = gathered_rows_;
  tile_.view = {};
  tile_.view.dims = model.dims;
  tile_.weight = 1.f;
  soften(0);
  for (int slot = 0; slot < kTileSlots; ++slot)
    tile_.eta[slot] = tile_.divisor[slot] = tile_.saved[slot] = 0.f;
}

void Kernel::gather(const Layout::Tile& tile, const float* rows) {
  const int size = row_size(tile.shape);
  for (int slot = 0; slot < tile.slots; ++slot) {
    const int* starts = &layout_->rows[tile.rows + slot * kLanes];
    gathered_starts_[slot] = slot * size;
    for (int k = 0; k < size; ++k) {
      float* target = &gathered_rows_[slot * size + k][0];
      for (int lane = 0; lane < kLanes; ++lane) target[lane] = rows[starts[lane] + k];
      gathered_sums_[slot * size + k] = 0.f;
    }
  }
}

void Kernel::scatter(const Layout::Tile& tile, const RowSums& sums) const {
  const int size = row_size(tile.shape);
  for (int slot = 0; slot < tile.slots; ++slot) {
    const int* starts = &layout_->rows[tile.rows + slot * kLanes];
    for (int k = 0; k < size; ++k) {
      const Lanes& source = gathered_sums_[slot * size + k];
      if (sums.by_lane)
        for (int lane = 0; lane < kLanes; ++lane)
          sums.by_lane[starts[lane] + k][lane] += source[lane];
      else if (sums.totals)
        for (int lane = 0; lane < kLanes; ++lane) sums.totals[starts[lane] + k] += source[lane];
    }
  }
}

template <class Finish>
void Kernel::for_each_tile(const Layout::Run& run, Mode mode, const float* rows,
                           const Lanes* features, const RowSums& sums, const Finish& finish) {
  const Layout& layout = *layout_;
  const bool gathered = run.panel == kGathered;
  TileView& view = tile_.view;
  view.features = features;
  view.rows = gathered ? &gathered_rows_[0][0] : rows + layout.panels[run.panel];
  view.row_sums = gathered ? gathered_sums_.data() : sums.panel;
  for (int index = run.first_tile; index < run.end_tile; ++index) {
    const Layout::Tile& tile = layout.tiles[index];
    view.shape = &model_.shapes[tile.shape];
    view.slots = tile.slots;
    view.codes = layout.codes.data() + tile.codes;
    view.scores = layout.scores.data() + tile.scores;
    view.row_starts = gathered ? gathered_starts_.data() : layout.rows.data() + tile.rows;
    if (gathered) gather(tile, rows);
    const Stages& chosen = stages(tile.shape, mode, gathered);
    run_predictor(chosen);
    chosen.family(tile_);
    finish(chosen);
    if (gathered) scatter(tile, sums);
  }
}

Lanes Kernel::value(const Layout::Run& run, const float* rows, const Lanes* features) {
  Lanes terms = 0.f;
  LogProduct divisors;
  for_each_tile(run, Mode::value, rows, features, {}, [&](const Stages& chosen) {
    const int slots = tile_.view.slots;
    Lanes total = terms;
    LogProduct product = divisors;
    for (int slot = 0; slot < slots; ++slot) total += tile_.eta[slot];
    if (!chosen.small_divisors)
      for (int slot = 0; slot < slots; ++slot) product.multiply(tile_.divisor[slot]);
    else {
      Lanes all = tile_.divisor[0];
      for (int slot = 1; slot < slots; ++slot) all *= tile_.divisor[slot];
      product.multiply(all);
    }
    terms = total, divisors = product;
  });
  return terms - divisors.logarithm();
}

void Kernel::value_by_item(const Layout::Run& run, const float* rows, const Lanes* features,
                           const RowSums& sums) {
  for_each_tile(run, Mode::value, rows, features, sums, [&](const Stages& chosen) {
    const TileView view = tile_.view;
    for (int slot = 0; slot < view.slots; ++slot) {
      const Lanes divisor = tile_.divisor[slot];
      view.row_sums[view.row_starts[slot]] +=
          tile_.eta[slot] - (chosen.small_divisors ? log1p_in_range(divisor - 1.f) : log(divisor));
    }
  });
}

void Kernel::gradient(const Layout::Run& run, Mode mode, const float* rows, const Lanes* features,
                      const Lanes& weight, Lanes* feature_sums, const RowSums& sums) {
  tile_.weight = weight;
  tile_.view.feature_sums = feature_sums;
  for_each_tile(run, mode, rows, features, sums, [&](const Stages& chosen) {
    if (chosen.map.accumulate) chosen.map.accumulate(tile_);
    if (chosen.traits.accumulate) chosen.traits.accumulate(tile_);
  });
}

void Kernel::predict(int item, const float* rows, const Lanes* features, Lanes& eta,
                     Lanes* probabilities) {
  const Stages& chosen = stages(model_.item_shapes[item], Mode::value, false);
  std::array<std::int8_t, kLanes> codes{};
  const int start = 0;
  tile_.view = {&model_.shape(item),
                1,
                model_.dims,
                &start,
                rows + model_.rows[item],
                gathered_sums_.data(),
                codes.data(),
                nullptr,
                features,
                nullptr};
  run_predictor(chosen);
  eta = tile_.eta[0];
  for (int category = 0; probabilities && category < model_.shape(item).categories; ++category) {
    codes.fill(category_code(category));
    tile_.eta[0] = eta;
    chosen.family(tile_);
    probabilities[category] = exp(tile_.eta[0]) / tile_.divisor[0];
  }
}

}  // namespace lsirm
