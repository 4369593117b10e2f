// The map's part of the predictor. Positions arrive already multiplied by gamma.
//
// A geometry has three steps. `fold` takes in one axis, `finish` adds the result to eta and saves
// what the gradient needs, and `pull` is the derivative along one axis of the respondent.
#include "kernel/tile.hpp"

namespace lsirm {
namespace {

LSIRM_INLINE Lanes times_sign(const Lanes& x, const Lanes& of) {
  return ((of > 0.f) & x) - ((of < 0.f) & x);
}

struct Distance {
  static constexpr bool kTranslates = true;  // so the item's derivative is minus the respondent's
  static constexpr bool kSoftens = false;
  static LSIRM_INLINE Lanes finish(const Lanes& eta, const Lanes& distance, const Lanes&,
                                   Lanes& saved) {
    saved = distance;
    return eta - distance;
  }
  static LSIRM_INLINE Lanes strength(const Lanes& residual, const Lanes&) { return residual; }
};

template <Accuracy accuracy>
struct Euclidean : Distance {
  static constexpr bool kSoftens = true;
  static LSIRM_INLINE Lanes fold(const Lanes& total, const Lanes& a, const Lanes& b) {
    const Lanes difference = b - a;
    return fma(difference, difference, total);
  }
  // With the softening s, `squared` is d^2 + s. The force uses (d^2 + s/2) / sqrt(d^2 + s), which
  // away from the tip meets d far sooner than sqrt(d^2 + s) does.
  static LSIRM_INLINE Lanes finish(const Lanes& eta, const Lanes& squared, const Lanes& half_s,
                                   Lanes& saved) {
    const Lanes inverse = inverse_root<accuracy>(squared);
    if constexpr (accuracy == Accuracy::exact) {
      saved = inverse;
      return eta - squared * inverse;
    } else {
      const Lanes bulge = inverse * half_s;
      saved = fma(inverse * bulge, inverse, inverse);
      return eta + bulge - squared * inverse;
    }
  }
  static LSIRM_INLINE Lanes strength(const Lanes& residual, const Lanes& inverse) {
    return residual * inverse;
  }
  static LSIRM_INLINE Lanes pull(const Lanes& strength, const Lanes& a, const Lanes& b,
                                 const Lanes&) {
    return strength * (b - a);
  }
};

struct Manhattan : Distance {
  static LSIRM_INLINE Lanes fold(const Lanes& total, const Lanes& a, const Lanes& b) {
    return total + abs(b - a);
  }
  static LSIRM_INLINE Lanes pull(const Lanes& strength, const Lanes& a, const Lanes& b,
                                 const Lanes&) {
    return times_sign(strength, b - a);
  }
};

struct Chebyshev : Distance {
  static LSIRM_INLINE Lanes fold(const Lanes& total, const Lanes& a, const Lanes& b) {
    return max(total, abs(b - a));
  }
  static LSIRM_INLINE Lanes pull(const Lanes& strength, const Lanes& a, const Lanes& b,
                                 const Lanes& distance) {
    return (abs(b - a) == distance) & times_sign(strength, b - a);
  }
};

struct InnerProduct : Distance {
  static constexpr bool kTranslates = false;
  static LSIRM_INLINE Lanes fold(const Lanes& total, const Lanes& a, const Lanes& b) {
    return fma(a, b, total);
  }
  static LSIRM_INLINE Lanes finish(const Lanes& eta, const Lanes& product, const Lanes&, Lanes&) {
    return eta + product;
  }
  static LSIRM_INLINE Lanes pull(const Lanes& strength, const Lanes&, const Lanes& b,
                                 const Lanes&) {
    return strength * b;
  }
};

// `kDims` is 0 where the number of dimensions is known only at run time.
template <class Kind, int kDims, bool gathered>
struct Map {
  static constexpr int kRoom = kDims ? kDims : kMaxDims;

  static void predict(Tile& tile) {
    const TileView view = tile.view;
    const int dims = kDims ? kDims : view.dims;
    const Lanes start = Kind::kSoftens ? tile.softening : 0, half = start * .5f;
    const int stride = has_unit_eta(*view.shape, dims) ? 0 : 1;
    const Lanes* traits = stride ? tile.eta : &tile.unit_eta;
    Lanes a[kRoom];
    for (int k = 0; k < dims; ++k) a[k] = view.features[k];
    for (int slot = 0; slot < view.slots; ++slot) {
      const Row<gathered> b(view, slot, 0);
      Lanes total = start;
      for (int k = 0; k < dims; ++k) total = Kind::fold(total, a[k], b[k]);
      tile.eta[slot] = Kind::finish(traits[slot * stride], total, half, tile.saved[slot]);
    }
  }

  static void accumulate(Tile& tile) {
    const TileView view = tile.view;
    const int dims = kDims ? kDims : view.dims;
    Lanes a[kRoom], totals[kRoom], residuals = 0.f;
    for (int k = 0; k < dims; ++k) a[k] = view.features[k], totals[k] = view.feature_sums[k];
    for (int slot = 0; slot < view.slots; ++slot) {
      const Row<gathered> b(view, slot, 0);
      const Lanes saved = tile.saved[slot], strength = Kind::strength(tile.eta[slot], saved);
      residuals += tile.eta[slot];
      for (int k = 0; k < dims; ++k) {
        const Lanes pull = Kind::pull(strength, a[k], b[k], saved);
        totals[k] += pull;
        b.sum(k) = Kind::kTranslates ? b.sum(k) - pull : fma(strength, a[k], b.sum(k));
      }
    }
    for (int k = 0; k < dims; ++k) view.feature_sums[k] = totals[k];
    tile.unit_eta = residuals;
  }

  static constexpr StagePair kStages{predict, accumulate};
};

template <class Kind>
StagePair stages_of(int dims, bool gathered) {
  if (dims == 2) return gathered ? Map<Kind, 2, true>::kStages : Map<Kind, 2, false>::kStages;
  return gathered ? Map<Kind, 0, true>::kStages : Map<Kind, 0, false>::kStages;
}

}  // namespace

StagePair map_stages(Geometry geometry, int dims, Mode mode, bool gathered) {
  if (dims == 0) return {};
  if (geometry == Geometry::manhattan) return stages_of<Manhattan>(dims, gathered);
  if (geometry == Geometry::chebyshev) return stages_of<Chebyshev>(dims, gathered);
  if (geometry == Geometry::inner_product) return stages_of<InnerProduct>(dims, gathered);
  if (mode == Mode::force) return stages_of<Euclidean<Accuracy::rough>>(dims, gathered);
  return stages_of<Euclidean<Accuracy::exact>>(dims, gathered);
}

}  // namespace lsirm
