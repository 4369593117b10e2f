// Item families. Each is one function of a cell, which is one slot of a tile: it sets the log
// probability of the responses or, for a gradient, the residual and the sums of its own parameters.
//
// A long function may hand over to a `Next`, which gets a loop of its own over the tile. Processors
// overlap the cells of a short loop far better.
#include <stdexcept>

#include "kernel/links.hpp"
#include "kernel/tile.hpp"

namespace lsirm {
namespace {

template <Mode mode, bool gathered>
struct Cell {
  static constexpr bool kValue = mode == Mode::value;
  static constexpr Accuracy kAccuracy = accuracy_of(mode);

  const TileView& view;
  Tile& tile;
  int slot;
  Row<gathered> own;
  Lanes eta, code;

  LSIRM_INLINE Lanes missing() const { return code == 0.f; }
  LSIRM_INLINE Lanes is(int category) const { return code == category_code(category); }
  LSIRM_INLINE Lanes score() const { return Lanes::load(view.scores + slot * kLanes); }
  LSIRM_INLINE Row<gathered> slopes() const { return {view, slot, view.dims}; }
  LSIRM_INLINE std::array<Lanes, 2>& carried() const { return tile.carried[slot]; }
  // Every derivative must carry this factor, which is 0 for a missing response.
  LSIRM_INLINE Lanes weight() const { return select(missing(), 0.f, tile.weight); }

  LSIRM_INLINE void set_residual(const Lanes& residual) const { tile.eta[slot] = residual; }
  // The log probability is term - log(divisor).
  LSIRM_INLINE void set_value(const Lanes& term, const Lanes& divisor) const {
    tile.eta[slot] = select(missing(), 0.f, term);
    tile.divisor[slot] = select(missing(), 1.f, divisor);
  }
};

// Binary responses under the logit link, the paper's case. Own: easiness.
// The code is a sign, and 0 for a missing response, so no mask is needed.
struct Logistic {
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const Lanes x = cell.eta + cell.own[0];
    auto& [exponent, signed_weight] = cell.carried();
    if constexpr (Cell::kValue) {
      cell.tile.eta[cell.slot] = min(x * cell.code, 0.f);
      exponent = min(abs(x), 60.f) * -kLog2E;
    } else {
      exponent = min(max(x * (cell.code * kLog2E), -80.f), 80.f);
      signed_weight = cell.code * cell.tile.weight;
    }
  }

  struct Odds {
    template <class Cell>
    static LSIRM_INLINE void apply(const Cell& cell) {
      const auto& [exponent, signed_weight] = cell.carried();
      const Lanes odds = exp2_in_range<Cell::kAccuracy>(exponent);
      if constexpr (Cell::kValue) {
        cell.tile.divisor[cell.slot] = fma(odds, abs(cell.code), 1.f);
      } else {
        const Lanes residual = reciprocal<Cell::kAccuracy>(odds + 1.f) * signed_weight;
        cell.own.sum(0) += residual;
        cell.set_residual(residual);
      }
    }
  };
  using Next = Odds;
};

// Binary responses under any link. Own: easiness, then guessing and upper asymptote if present.
template <class Link>
struct Binary {
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const int own = cell.view.shape->own;
    const Lanes x = cell.eta + cell.own[0], inside = min(max(x, Link::kLow), Link::kHigh);
    const Tails tails = Link::template tails<Cell::kAccuracy>(inside);
    const Lanes right = cell.code > 0.f;
    const Lanes floor = own > 1 ? cell.own[1] : 0.f, ceiling = own > 2 ? cell.own[2] : 1.f;
    const Lanes probability = select(right, floor, 1.f - floor) * tails.above +
                              select(right, ceiling, 1.f - ceiling) * tails.below;
    const Lanes inverse = reciprocal<Cell::kAccuracy>(max(probability, 1e-30f));
    if constexpr (Cell::kValue) {
      const Lanes too_low = own > 1 ? 0.f : min(x - inside, 0.f) * Link::kLowSlope;
      const Lanes too_high = own > 2 ? 0.f : min(inside - x, 0.f) * Link::kHighSlope;
      cell.set_value(select(right, too_low, too_high), inverse);
    } else {
      const Lanes per_probability = cell.code * cell.tile.weight * inverse;
      const Lanes residual = per_probability * (ceiling - floor) * tails.density;
      cell.own.sum(0) += residual;
      if (own > 1) cell.own.sum(1) += per_probability * tails.above;
      if (own > 2) cell.own.sum(2) += per_probability * tails.below;
      cell.set_residual(residual);
    }
  }
};

// P(y >= c) = F(eta + intercept c). Own: the decreasing intercepts of categories 1 and up.
template <class Link>
struct Graded {
  // Finds the ends of the chosen category's interval.
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const int steps = cell.view.shape->categories - 1;
    constexpr float kFar = 1e4f;
    Lanes upper = kFar, lower = cell.own[0];
    for (int step = 1; step <= steps; ++step) {
      const Lanes chosen = cell.code == static_cast<float>(step);
      upper = select(chosen, cell.own[step - 1], upper);
      lower = select(chosen, step < steps ? cell.own[step] : -kFar, lower);
    }
    upper += cell.eta, lower += cell.eta;
    // An interval that lies wholly outside the link's range slides back to its edge.
    constexpr float kLow = Link::kLow, kHigh = Link::kHigh;
    const Lanes too_low = min(upper - kLow, 0.f), too_high = max(lower - kHigh, 0.f);
    upper -= too_low + too_high, lower -= too_low + too_high;
    if constexpr (Cell::kValue)
      cell.tile.eta[cell.slot] = too_low * Link::kLowSlope - too_high * Link::kHighSlope;
    // Both ends are clamped on both sides, since a long slide can throw either out of range.
    cell.carried() = {min(max(upper, kLow), kHigh + kMargin),
                      min(max(lower, kLow - kMargin), kHigh)};
  }

  struct Sums {
    template <class Cell>
    static LSIRM_INLINE void apply(const Cell& cell) {
      if constexpr (!Cell::kValue) {
        const int steps = cell.view.shape->categories - 1;
        const auto& [upper_density, lower_density] = cell.carried();
        const Lanes scale = cell.weight() * cell.tile.divisor[cell.slot];
        const Lanes up = upper_density * scale, down = lower_density * scale;
        Lanes in_lower = cell.is(0);
        for (int step = 0; step < steps; ++step) {
          const Lanes in_upper = cell.code == static_cast<float>(step + 1);
          cell.own.sum(step) += (in_upper & up) - (in_lower & down);
          in_lower = in_upper;
        }
        cell.set_residual(up - down);
      }
    }
  };

  // Finds the interval's probability, and the densities at its ends.
  struct Probability {
    using Next = Sums;
    template <class Cell>
    static LSIRM_INLINE void apply(const Cell& cell) {
      // Exact even for the force: a rare category is a small difference of two tails.
      const Tails upper = Link::template tails<Accuracy::exact>(cell.carried()[0]);
      const Tails lower = Link::template tails<Accuracy::exact>(cell.carried()[1]);
      const Lanes is_top = cell.is(cell.view.shape->categories - 1), is_bottom = cell.is(0);
      const Lanes probability =
          select(lower.below > .5f, lower.above - select(is_bottom, 0.f, upper.above),
                 upper.below - select(is_top, 0.f, lower.below));
      const Lanes inverse = reciprocal<Cell::kAccuracy>(max(probability, 1e-35f));
      if constexpr (Cell::kValue) {
        cell.set_value(cell.eta, inverse);
      } else {
        cell.tile.divisor[cell.slot] = inverse;
        cell.carried() = {select(is_bottom, 0.f, upper.density),
                          select(is_top, 0.f, lower.density)};
      }
    }
  };

  using Next = Probability;
  static constexpr float kMargin = .25f;  // leaves an interval at the edge some width
};

// Ends a family of category logits. For a gradient, turns each logit into its residual.
template <class Cell>
LSIRM_INLINE void softmax(const Cell& cell, Lanes* logits, int categories) {
  Lanes largest = logits[0], chosen = 0.f, total = 0.f;
  for (int c = 1; c < categories; ++c) largest = max(largest, logits[c]);
  for (int c = 0; c < categories; ++c) {
    if constexpr (Cell::kValue) chosen += cell.is(c) & (logits[c] - largest);
    total += logits[c] = exp<Cell::kAccuracy>(max(logits[c] - largest, -60.f));
  }
  if constexpr (Cell::kValue) {
    cell.set_value(chosen, total);
  } else {
    const Lanes weight = cell.weight(), scale = weight * reciprocal<Cell::kAccuracy>(total);
    for (int c = 0; c < categories; ++c) logits[c] = (cell.is(c) & weight) - logits[c] * scale;
  }
}

// log P(c) / P(c - 1) = eta + intercept c. Own: the intercepts of categories 1 and up.
struct PartialCredit {
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const int categories = cell.view.shape->categories;
    Lanes logits[kMaxCategories];
    logits[0] = 0.f;
    for (int c = 1; c < categories; ++c) logits[c] = logits[c - 1] + (cell.eta + cell.own[c - 1]);
    softmax(cell, logits, categories);
    if constexpr (!Cell::kValue) {
      Lanes at_least = 0.f, residual = 0.f;
      for (int c = categories - 1; c > 0; --c) {
        at_least += logits[c];
        cell.own.sum(c - 1) += at_least;
        residual += at_least;
      }
      cell.set_residual(residual);
    }
  }
};

// The reference category's logit is the map's term. Each other has slopes and an intercept.
struct Nominal {
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const Shape& shape = *cell.view.shape;
    const int others = shape.categories - 1, terms = static_cast<int>(shape.terms.size());
    const auto slopes = cell.slopes();
    Lanes logits[kMaxCategories];
    const auto other = [&](int k) -> Lanes& { return logits[k + (k >= shape.reference)]; };
    logits[shape.reference] = cell.eta;
    for (int k = 0; k < others; ++k) other(k) = cell.own[k];
    for (int t = 0; t < terms; ++t) {
      const Lanes feature = cell.view.features[cell.view.dims + shape.terms[t]];
      for (int k = 0; k < others; ++k) other(k) = fma(slopes[k * terms + t], feature, other(k));
    }
    softmax(cell, logits, shape.categories);
    if constexpr (!Cell::kValue) {
      for (int k = 0; k < others; ++k) cell.own.sum(k) += other(k);
      for (int t = 0; t < terms; ++t) {
        const int term = cell.view.dims + shape.terms[t];
        const Lanes feature = cell.view.features[term];
        Lanes total = cell.view.feature_sums[term];
        for (int k = 0; k < others; ++k) {
          total = fma(other(k), slopes[k * terms + t], total);
          slopes.sum(k * terms + t) += other(k) * feature;
        }
        cell.view.feature_sums[term] = total;
      }
      cell.set_residual(logits[shape.reference]);
    }
  }
};

// A normal score. Own: intercept, residual deviation.
struct Continuous {
  template <class Cell>
  static LSIRM_INLINE void apply(const Cell& cell) {
    const Lanes deviation = cell.own[1], inverse = reciprocal<Cell::kAccuracy>(deviation);
    const Lanes error = (cell.score() - cell.eta - cell.own[0]) * inverse;
    if constexpr (Cell::kValue) {
      cell.set_value(error * error * -.5f, deviation * 2.50662827f);
    } else {
      const Lanes scale = cell.weight() * inverse, residual = error * scale;
      cell.own.sum(0) += residual;
      cell.own.sum(1) += fma(error, residual, -scale);
      cell.set_residual(residual);
    }
  }
};

template <class Family, class = void>
constexpr bool kHasNext = false;
template <class Family>
constexpr bool kHasNext<Family, std::void_t<typename Family::Next>> = true;

template <class Family, Mode mode, bool gathered>
void apply_to_tile(Tile& tile) {
  const TileView view = tile.view;
  const int own = view.dims + view.shape->slopes();
  for (int slot = 0; slot < view.slots; ++slot) {
    const Lanes code = Lanes::load(view.codes + slot * kLanes);
    Family::apply(Cell<mode, gathered>{view, tile, slot, {view, slot, own}, tile.eta[slot], code});
  }
  if constexpr (kHasNext<Family>) apply_to_tile<typename Family::Next, mode, gathered>(tile);
}

template <class Family>
Stage stage_of(Mode mode, bool gathered) {
  return with_mode(mode, [&](auto fixed_mode) {
    return with_flag(gathered, [](auto flag) -> Stage {
      return apply_to_tile<Family, decltype(fixed_mode)::value, decltype(flag)::value>;
    });
  });
}

template <template <class> class Family>
Stage linked_stage_of(const std::string& link, Mode mode, bool gathered) {
  if (link == "logit") return stage_of<Family<Logit>>(mode, gathered);
  if (link == "probit") return stage_of<Family<Probit>>(mode, gathered);
  if (link == "loglog") return stage_of<Family<LogLog>>(mode, gathered);
  if (link == "cloglog") return stage_of<Family<ComplementaryLogLog>>(mode, gathered);
  throw std::invalid_argument("unknown link: " + link);
}

bool is_logistic(const Shape& shape) { return shape.family == "binary" && shape.link == "logit"; }

}  // namespace

bool has_small_divisors(const Shape& shape) { return is_logistic(shape); }

Stage family_stage(const Shape& shape, Mode mode, bool gathered) {
  const std::string& family = shape.family;
  if (is_logistic(shape)) return stage_of<Logistic>(mode, gathered);
  if (family == "binary" || family == "3pl" || family == "4pl")
    return linked_stage_of<Binary>(shape.link, mode, gathered);
  if (family == "graded") return linked_stage_of<Graded>(shape.link, mode, gathered);
  if (family == "partial_credit") return stage_of<PartialCredit>(mode, gathered);
  if (family == "nominal") return stage_of<Nominal>(mode, gathered);
  if (family == "continuous") return stage_of<Continuous>(mode, gathered);
  throw std::invalid_argument("unknown family: " + family);
}

}  // namespace lsirm
