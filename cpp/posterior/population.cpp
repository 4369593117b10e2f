#include "posterior/population.hpp"

#include <cmath>

namespace lsirm {
namespace {

// Lanes laid out block after block.
template <class Entry>
struct Columns {
  Entry* first;
  int width;
  Entry& operator()(std::ptrdiff_t block, int column) const {
    return first[block * width + column];
  }
  Columns from(int column) const { return {first + column, width}; }
};

}  // namespace

Population::Population(const Model& model) : model_(model) {
  // With every free parameter positive nothing cancels, so the zeros left are structural.
  Vector generic = model.fixed.cwiseAbs();
  for (const Parameter& parameter : model.parameters) generic[parameter.slot] = .5;
  // Values on a marker's scale have means, though these were not free.
  for (int trait = 0; trait < model.traits; ++trait) generic[model.regression(trait, 0)] = .5;
  has_paths_ = generic.segment(model.path(0, 0), model.traits * model.traits).sum() > 0;
  const Matrix pattern = loadings(generic);
  for (int trait = 0; trait < pattern.rows(); ++trait)
    for (int source = 0; source < pattern.cols(); ++source)
      if (pattern(trait, source) != 0) entries_.push_back({trait, source});
}

// The Cholesky factor of the correlation matrix with the given canonical partial correlations.
Matrix Population::correlation_factor(const Vector& values) const {
  Matrix factor = Matrix::Zero(model_.traits, model_.traits);
  for (int row = 0; row < model_.traits; ++row) {
    double left = 1;
    for (int column = 0; column < row; ++column) {
      const double partial = values[model_.partial(row, column)];
      factor(row, column) = partial * left;
      left *= std::sqrt(1 - partial * partial);
    }
    factor(row, row) = left;
  }
  return factor;
}

// (I - paths)^-1. The paths have no cycle, so the series ends.
Matrix Population::total_effects(const Vector& values) const {
  const int traits = model_.traits;
  const Matrix paths =
      Eigen::Map<const Matrix>(&values[model_.path(0, 0)], traits, traits).transpose();
  Matrix total = Matrix::Identity(traits, traits);
  for (Matrix power = paths; !power.isZero(0) && power.allFinite();) {
    total += power;
    power = power.lazyProduct(paths).eval();
  }
  return total;
}

Matrix Population::loadings(const Vector& values) const {
  const int traits = model_.traits;
  const Matrix factor = correlation_factor(values);
  Matrix direct(traits, traits + model_.covariates);
  for (int trait = 0; trait < traits; ++trait) {
    for (int source = 0; source < traits; ++source)
      direct(trait, source) = values[model_.deviation(trait)] * factor(trait, source);
    for (int c = 0; c < model_.covariates; ++c)
      direct(trait, traits + c) = values[model_.regression(trait, c)];
  }
  if (!has_paths_) return direct;
  return total_effects(values).lazyProduct(direct);
}

std::vector<float> Population::coefficients(const Vector& values) const {
  const Matrix all = loadings(values);
  std::vector<float> result;
  result.reserve(size());
  for (const Entry& entry : entries_)
    result.push_back(static_cast<float>(all(entry.trait, entry.source)));
  result.push_back(static_cast<float>(values[model_.gamma()] * model_.position_deviation));
  return result;
}

void Population::pull_back(const Vector& values, const double* gradient, Vector& by_value) const {
  const int traits = model_.traits;
  Matrix by_direct = Matrix::Zero(traits, traits + model_.covariates);
  for (const Entry& entry : entries_) by_direct(entry.trait, entry.source) = *gradient++;
  by_value[model_.gamma()] += *gradient * model_.position_deviation;
  if (has_paths_) {
    by_direct = total_effects(values).transpose().lazyProduct(by_direct).eval();
    const Matrix all = loadings(values);
    for (int to = 0; to < traits; ++to)
      for (int from = 0; from < traits; ++from)
        by_value[model_.path(to, from)] += by_direct.row(to).dot(all.row(from));
  }
  const Matrix factor = correlation_factor(values);
  for (int row = 0; row < traits; ++row) {
    for (int c = 0; c < model_.covariates; ++c)
      by_value[model_.regression(row, c)] += by_direct(row, traits + c);
    // Walk the row backwards. `later` sums gradient times entry over the columns already passed.
    const double deviation = values[model_.deviation(row)];
    double later = by_direct(row, row) * factor(row, row), left = factor(row, row);
    for (int column = row - 1; column >= 0; --column) {
      const double partial = values[model_.partial(row, column)], rest = 1 - partial * partial;
      left /= std::sqrt(rest);
      by_value[model_.partial(row, column)] +=
          deviation * (by_direct(row, column) * left - later * partial / rest);
      later += by_direct(row, column) * factor(row, column);
    }
    by_value[model_.deviation(row)] += later;
  }
}

// Here and below, blocks are the innermost loop: on a short test, looking up each entry again for
// every block would cost as much as the items do.
void Population::features(const float* coefficients, const Lanes* scores, const Lanes* covariates,
                          Lanes* features, int blocks) const {
  const int dims = model_.dims, traits = model_.traits;
  const Columns<const Lanes> score{scores, model_.scores()};
  const Columns<const Lanes> covariate{covariates, model_.covariates};
  const Columns<Lanes> feature{features, model_.features()};
  const Lanes gamma = coefficients[entries_.size()];
  for (int k = 0; k < dims; ++k)
    for (int b = 0; b < blocks; ++b) feature(b, k) = gamma * score(b, k);
  for (int k = dims; k < dims + traits; ++k)
    for (int b = 0; b < blocks; ++b) feature(b, k) = 0.f;
  for (const auto [trait, source] : entries_) {
    const auto from = source < traits ? score.from(dims + source) : covariate.from(source - traits);
    const Lanes coefficient = *coefficients++;
    for (int b = 0; b < blocks; ++b) feature(b, dims + trait) += coefficient * from(b, 0);
  }
  if (!model_.products.empty())
    for (int b = 0; b < blocks; ++b) multiply_traits(model_, &feature(b, 0));
}

void Population::pull_back(const float* coefficients, const Lanes* scores, const Lanes* covariates,
                           const Lanes* features, Lanes* by_features, Lanes* by_scores,
                           Lanes* by_coefficient, int blocks) const {
  const int dims = model_.dims, traits = model_.traits;
  const Columns<const Lanes> score{scores, model_.scores()}, feature{features, model_.features()};
  const Columns<const Lanes> covariate{covariates, model_.covariates};
  const Columns<Lanes> by_feature{by_features, feature.width}, by_score{by_scores, score.width};
  int product = score.width;
  for (const auto& [first, second] : model_.products) {
    for (int b = 0; b < blocks; ++b) {
      by_feature(b, dims + first) += by_feature(b, product) * feature(b, dims + second);
      by_feature(b, dims + second) += by_feature(b, product) * feature(b, dims + first);
    }
    ++product;
  }
  const Lanes gamma = coefficients[entries_.size()];
  Lanes by_gamma = 0.f;
  for (int k = 0; k < dims; ++k)
    for (int b = 0; b < blocks; ++b) {
      const Lanes pull = by_feature(b, k);
      by_score(b, k) = pull * gamma, by_gamma += pull * score(b, k);
    }
  by_coefficient[entries_.size()] += by_gamma;
  for (int k = dims; k < dims + traits; ++k)
    for (int b = 0; b < blocks; ++b) by_score(b, k) = 0.f;
  for (const auto [trait, source] : entries_) {
    const bool is_score = source < traits;
    const auto from = is_score ? score.from(dims + source) : covariate.from(source - traits);
    const Lanes coefficient = *coefficients++;
    Lanes total = 0.f;
    for (int b = 0; b < blocks; ++b) {
      const Lanes pull = by_feature(b, dims + trait);
      total += pull * from(b, 0);
      if (is_score) by_score(b, dims + source) += pull * coefficient;
    }
    *by_coefficient++ += total;
  }
}

}  // namespace lsirm
