#include "marginal/integrator.hpp"

#include "support/random.hpp"

namespace lsirm {
namespace {

// Nodes come in groups of eight mirrored pairs. This is the peak that each pair comes from.
constexpr int kPairs = 8, kWide = 2;
constexpr int kPartOfPair[kPairs] = {0, 1, 0, 1, 0, 1, 0, kWide};
// The noise is logistic. Its tails outlast the prior's, which bounds the weights.
constexpr float kPeakWidth = .62f, kWideWidth = .7f;
constexpr int kLocatingSteps = 5;

}  // namespace

Integrator::Integrator(const Problem& problem)
    : problem_(problem),
      size_(problem.model.scores()),
      kernel_(problem.model, &problem.layout),
      features_(problem.model.features()),
      by_feature_(features_.size()),
      by_score_(size_),
      sums_(problem.sum_count(), 0.f),
      work_(size_ * (2 * size_ + 2)) {
  // Powers of the root of x^(d+1) = x + 1 make a sequence that fills d dimensions evenly.
  double root = 2;
  for (int k = 0; k < 60; ++k) root = std::pow(1 + root, 1. / (size_ + 1));
  for (int k = 1; k <= size_; ++k)
    strides_.push_back(static_cast<std::uint32_t>(std::pow(root, -k) * 0x1p32));
}

LaneTotals Integrator::log_likelihood(const Lanes* scores) {
  const Layout& layout = problem_.layout;
  problem_.population.features(input_->coefficients.data(), scores, problem_.covariates(block_),
                               features_.data());
  LaneTotals total;
  for (int run = layout.block_runs[block_]; run < layout.block_runs[block_ + 1]; ++run)
    total.add(kernel_.value(layout.runs[run], input_->rows.data(), features_.data()));
  return total;
}

// Sets `by_score_`. Without `for_items`, `sums_` is only a place to discard the rest.
void Integrator::add_gradient(const Lanes* scores, const Lanes& weight, bool for_items) {
  const Layout& layout = problem_.layout;
  const float* coefficients = input_->coefficients.data();
  problem_.population.features(coefficients, scores, problem_.covariates(block_), features_.data());
  std::fill(by_feature_.begin(), by_feature_.end(), 0.f);
  for (int index = layout.block_runs[block_]; index < layout.block_runs[block_ + 1]; ++index) {
    const Layout::Run& run = layout.runs[index];
    const int start = for_items && run.panel != kGathered ? layout.panels[run.panel] : 0;
    kernel_.gradient(run, Mode::force, input_->rows.data(), features_.data(), weight,
                     by_feature_.data(), {&sums_[start], for_items ? sums_.data() : nullptr});
  }
  problem_.population.pull_back(coefficients, scores, problem_.covariates(block_), features_.data(),
                                by_feature_.data(), by_score_.data(),
                                &sums_[problem_.model.rows.back()]);
}

// One Newton step of a normal approximation. Gradients on either side of each of its axes give a
// curvature averaged over its width, which the kinks of a distance do not upset.
void Integrator::refit(Peak& peak, float damping) {
  const int n = size_;
  Lanes *curvature = work_.data(), *lower = curvature + n * n, *pull = lower + n * n,
        *scores = pull + n;
  Lanes* factor = peak.factor.data();
  std::fill(work_.begin(), work_.end(), 0.f);
  const float reach = std::min(std::sqrt(static_cast<float>(n)), 1.5f);
  for (int axis = 0; axis < n; ++axis)
    for (float side : {-1.f, 1.f}) {
      for (int k = 0; k < n; ++k) scores[k] = fma(factor[k * n + axis], side * reach, peak.mean[k]);
      add_gradient(scores, 1.f, false);
      for (int row = 0; row < n; ++row) {
        Lanes whitened = 0.f;
        for (int k = 0; k <= row; ++k) whitened += factor[k * n + row] * (by_score_[k] - scores[k]);
        pull[row] += whitened * (.5f / static_cast<float>(n));
        curvature[row * n + axis] -= whitened * (side / (2 * reach));
      }
    }

  // The curvature C may be indefinite. (s + C C^T / s) / 2, with s its typical size, never is, and
  // it is a step of Heron's method towards |C|. Its Cholesky factor, with inverted pivots, updates
  // the peak's.
  Lanes size = 0.f;
  for (int k = 0; k < n * n; ++k) size += curvature[k] * curvature[k];
  size = max(sqrt(size * (1 / static_cast<float>(n))), .5f);
  const Lanes of_products = damping / 2 / size, of_identity = fma(size, damping / 2, 1 - damping);
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column <= row; ++column) {
      Lanes entry = 0.f;
      for (int k = 0; k < n; ++k) entry += curvature[row * n + k] * curvature[column * n + k];
      entry *= of_products;
      for (int k = 0; k < column; ++k) entry -= lower[row * n + k] * lower[column * n + k];
      lower[row * n + column] = column < row ? entry * lower[column * n + column]
                                             : 1.f / sqrt(max(entry, 0.f) + of_identity);
    }
    const Lanes inverse_pivot = lower[row * n + row];
    for (int k = 0; k < row; ++k) pull[row] -= lower[row * n + k] * pull[k];
    pull[row] *= inverse_pivot;
    for (int k = 0; k <= row; ++k) {
      Lanes entry = factor[k * n + row];
      for (int column = k; column < row; ++column)
        entry -= factor[k * n + column] * lower[row * n + column];
      factor[k * n + row] = entry * inverse_pivot;
    }
  }
  Lanes promise = 0.f;
  for (int k = 0; k < n; ++k) {
    promise += pull[k] * pull[k];
    Lanes step = 0.f;
    for (int column = k; column < n; ++column) step += factor[k * n + column] * pull[column];
    pull[k] = step * damping;
  }
  move_mean(peak, pull, promise > 2.f);
}

// Newton overshoots where the likelihood levels off, so long steps are shortened until they gain.
void Integrator::move_mean(Peak& peak, const Lanes* step, Lanes doubtful) {
  const int n = size_;
  Lanes share = 1.f;
  if (any(doubtful)) {
    const LaneTotals here = log_likelihood(peak.mean.data());
    Lanes* scores = work_.data();
    for (int attempt = 0; attempt < 4 && any(doubtful); ++attempt) {
      Lanes gain = 0.f;
      for (int k = 0; k < n; ++k) {
        scores[k] = fma(step[k], share, peak.mean[k]);
        gain += (peak.mean[k] * peak.mean[k] - scores[k] * scores[k]) * .5f;
      }
      doubtful = doubtful & (gain + log_likelihood(scores).minus(here) < 0.f);
      share = select(doubtful, share * .4f, share);
    }
  }
  for (int k = 0; k < n; ++k) peak.mean[k] += step[k] * share;
}

// The direction in which the items spread least: a respondent's mirror image lies across it.
std::vector<float> Integrator::thin_axis() const {
  const Model& model = problem_.model;
  Matrix positions(model.dims, model.items());
  for (int item = 0; item < model.items(); ++item)
    for (int k = 0; k < model.dims; ++k) positions(k, item) = input_->rows[model.rows[item] + k];
  positions.colwise() -= positions.rowwise().mean().eval();
  const Matrix spread = positions.lazyProduct(positions.transpose());
  Vector axis = Vector::LinSpaced(model.dims, 1, 2);
  for (int k = 0; k < 30; ++k)
    axis = ((1.01 * spread.trace() + 1e-9) * axis - spread.lazyProduct(axis)).normalized();
  return {axis.begin(), axis.end()};
}

Peaks Integrator::locate() {
  const Model& model = problem_.model;
  const bool mirrored = model.dims > 0 && model.geometry != Geometry::inner_product;
  Peaks peaks(mirrored ? 2 : 1,
              {std::vector<Lanes>(size_, 0.f), std::vector<Lanes>(size_ * size_, 0.f)});
  if (mirrored) {
    const std::vector<float> axis = thin_axis();
    for (int k = 0; k < model.dims; ++k) peaks[0].mean[k] = axis[k], peaks[1].mean[k] = -axis[k];
  }
  for (Peak& peak : peaks) {
    for (int k = 0; k < size_; ++k) peak.factor[k * size_ + k] = .4f;
    // Longer tests have narrower peaks, which take more steps to reach.
    const int steps = kLocatingSteps + (model.items() > 200 ? 6 : 0);
    for (int step = 0; step < steps; ++step) refit(peak, step + 2 < steps ? 1.f : .7f);
  }
  if (!mirrored) return peaks;

  // Where one peak has next to no mass, its nodes go to the other.
  Lanes lead = log_likelihood(peaks[0].mean.data()).minus(log_likelihood(peaks[1].mean.data()));
  for (int k = 0; k < size_; ++k) {
    const auto part = [&](const Peak& peak) {
      return log(peak.factor[k * size_ + k]) - peak.mean[k] * peak.mean[k] * .5f;
    };
    lead += part(peaks[0]) - part(peaks[1]);
  }
  for (auto member : {&Peak::mean, &Peak::factor}) {
    std::vector<Lanes>&first = peaks[0].*member, &second = peaks[1].*member;
    for (std::size_t k = 0; k < first.size(); ++k) {
      first[k] = select(lead < -5.f, second[k], first[k]);
      second[k] = select(lead > 5.f, first[k], second[k]);
    }
  }
  return peaks;
}

void Integrator::track(Peaks& peaks) {
  for (Peak& peak : peaks) refit(peak, .8f);
}

Lanes Integrator::log_proposal(const Peaks& peaks, const Lanes* scores) {
  const int n = size_, parts = static_cast<int>(peaks.size());
  Lanes* noise = work_.data();
  Lanes exponents[3], divisors[3], largest = -1e30f;
  for (int part = 0; part <= parts; ++part) {
    Lanes exponent = -log_volumes_[part], divisor = 1.f;
    for (int k = n - 1; k >= 0; --k) {
      Lanes rest = scores[k];
      if (part < parts) {
        rest -= peaks[part].mean[k];
        for (int later = k + 1; later < n; ++later)
          rest -= peaks[part].factor[k * n + later] * noise[later];
        noise[k] = rest *= inverse_diagonals_[part * n + k];
      }
      const Lanes distance = abs(rest) * (part < parts ? 1 / kPeakWidth : 1 / kWideWidth);
      const Lanes root = fma(exp(-distance), .5f, .5f);  // halved, so that no product overflows
      exponent -= distance, divisor *= root * root;
    }
    exponents[part] = exponent, divisors[part] = max(divisor, 1e-36f),
    largest = max(largest, exponent);
  }
  Lanes total = 0.f;
  for (int part = 0; part <= parts; ++part)
    total += exp(exponents[part] - largest) / divisors[part];
  return largest + log(total) - 2 * kLn2 * static_cast<float>(n);
}

LaneTotals Integrator::integrate(const Peaks& peaks, const std::uint64_t* seeds, Effort effort) {
  const Layout& layout = problem_.layout;
  const int n = size_, parts = static_cast<int>(peaks.size());
  const auto part_of = [&](int pair) {
    return kPartOfPair[pair] == kWide ? parts : kPartOfPair[pair] % parts;
  };
  inverse_diagonals_.resize(parts * n), log_volumes_.resize(parts + 1);
  for (int part = 0; part <= parts; ++part) {  // each part's volume over its share of the nodes
    float pairs = 0;
    for (int pair = 0; pair < kPairs; ++pair) pairs += part_of(pair) == part;
    LogProduct volume;
    volume.multiply(kPairs / pairs);
    for (int k = 0; k < n; ++k) {
      volume.multiply(part < parts ? peaks[part].factor[k * n + k] * kPeakWidth : kWideWidth);
      if (part < parts) inverse_diagonals_[part * n + k] = 1.f / peaks[part].factor[k * n + k];
    }
    log_volumes_[part] = volume.logarithm();
  }

  points_.resize((parts + 1) * n);  // each part walks a sequence of its own
  Lanes unfinished = 0.f;
  for (int lane = 0; lane < std::min(kLanes, layout.respondents - block_ * kLanes); ++lane) {
    unfinished[lane] = 1;
    if (!seeds) continue;
    Random random(seeds[layout.order[block_ * kLanes + lane]]);
    for (auto& point : points_) point[lane] = static_cast<std::uint32_t>(random() >> 32);
  }

  // Log weights are kept relative to the likelihood at the first peak, for a float's sake.
  const LaneTotals baseline = log_likelihood(peaks[0].mean.data());
  Lanes largest = -1e30f, total = 0.f, squares = 0.f, count = 0.f;
  nodes_.clear(), weights_.clear();
  std::vector<Lanes> noise(n);
  const float log_normaliser = .918938533f * static_cast<float>(n);
  do {
    const Lanes active = unfinished > 0.f;
    std::uint32_t advances[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) advances[lane] = unfinished[lane] > 0 ? ~0u : 0u;
    for (int pair = 0; pair < kPairs; ++pair) {
      const int part = part_of(pair);
      for (int k = 0; k < n; ++k) {
        Lanes unit;
        for (int lane = 0; lane < kLanes; ++lane)
          unit[lane] = to_unit(points_[part * n + k][lane] += strides_[k] & advances[lane]);
        noise[k] = log(unit / (1.f - unit)) * (part < parts ? kPeakWidth : kWideWidth);
      }
      for (int row = 0; part < parts && row < n; ++row) {
        Lanes offset = 0.f;
        for (int k = row; k < n; ++k) offset += peaks[part].factor[row * n + k] * noise[k];
        noise[row] = offset;
      }
      for (float side : {-1.f, 1.f}) {
        Lanes log_prior = -log_normaliser;
        for (int k = 0; k < n; ++k) {
          const Lanes score = fma(noise[k], side, part < parts ? peaks[part].mean[k] : 0.f);
          nodes_.push_back(score), log_prior -= score * score * .5f;
        }
        const Lanes* scores = node(nodes());
        const Lanes log_weight =
            select(active,
                   log_likelihood(scores).minus(baseline) + log_prior - log_proposal(peaks, scores),
                   -2e30f);
        weights_.push_back(log_weight);
        const Lanes raised = max(largest, log_weight);
        const Lanes shrink = exp(max(largest - raised, -30.f)),
                    share = exp(max(log_weight - raised, -30.f));
        total = fma(total, shrink, active & share),
        squares = fma(squares, shrink * shrink, active & share * share);
        largest = raised;
      }
    }
    count += unfinished * (2.f * kPairs);
    const Lanes effective = total * total / max(squares, 1e-30f);
    unfinished = (effective < static_cast<float>(effort.effective)) & unfinished;
  } while (nodes() < effort.most && any(unfinished > 0.f));

  const Lanes real = count > 0.f;
  for (Lanes& weight : weights_)
    weight = (real & (weight - largest > -30.f)) & exp(weight - largest) / total;
  LaneTotals result = baseline;
  result.add(real & (largest + log(total / count)));
  return result;
}

const std::vector<Lanes>& Integrator::gradient() {
  std::fill(sums_.begin(), sums_.end(), 0.f);
  for (int index = 0; index < nodes(); ++index)
    if (any(weights_[index] > 1e-4f / static_cast<float>(nodes())))
      add_gradient(node(index), weights_[index], true);
  return sums_;
}

}  // namespace lsirm
