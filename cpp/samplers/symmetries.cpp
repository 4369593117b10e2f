#include "samplers/symmetries.hpp"

#include "support/cholesky.hpp"

namespace lsirm {
namespace {

constexpr std::size_t kPopulationUpdates = 6;  // per iteration; each costs traits^3

// One slice-sampling update of x (Neal 2003), from an interval of fixed width.
template <class LogDensity>
double slice(double x, double width, Random& random, const LogDensity& log_density) {
  const double level = log_density(x) + std::log(random.uniform());
  double low = x - width * random.uniform(), high = low + width;
  for (int attempt = 0; attempt < 60; ++attempt) {
    const double candidate = random.uniform(low, high);
    if (log_density(candidate) > level) return candidate;
    (candidate < x ? low : high) = candidate;
  }
  return x;
}

Matrix covariance(const Matrix& loadings) {
  const Matrix factor = loadings.leftCols(loadings.rows());
  return factor.lazyProduct(factor.transpose());
}

}  // namespace

Symmetries::Symmetries(const Problem& problem)
    : problem_(problem),
      model_(problem.model),
      count_(static_cast<double>(problem.layout.blocks()) * kLanes),
      stretchable_(model_.traits) {
  std::vector<bool> pinned(model_.traits, false);
  for (const auto& [first, second] : model_.products)
    can_shift_ = false, pinned[first] = pinned[second] = true;
  for (int item = 0; item < model_.items(); ++item) {
    const Shape& shape = model_.shape(item);
    can_shift_ &= model_.is_free(model_.own(item));
    can_move_map_ &= model_.dims > 0 && model_.is_free(model_.rows[item]);
    for (int k = 0; k < shape.intercepts; ++k) can_shift_ &= model_.is_free(model_.own(item) + k);
    const int terms = static_cast<int>(shape.terms.size());
    for (int t = 0; t < terms; ++t) {
      const int trait = shape.terms[t];
      if (trait >= model_.traits) continue;
      if (shape.slope_sets == 0) pinned[trait] = true;
      for (int set = 0; set < shape.slope_sets; ++set) {
        const int slot = model_.slopes(item) + set * terms + t;
        if (!model_.is_free(slot)) pinned[trait] = true;
        stretchable_[trait].push_back(slot);
      }
    }
  }
  for (int trait = 0; trait < model_.traits; ++trait)
    if (pinned[trait]) stretchable_[trait].clear();
  for (int index = model_.first_parameter.back(); index < model_.free(); ++index)
    if (model_.parameters[index].slot != model_.gamma()) population_parameters_.push_back(index);
}

void Symmetries::update(State& state) {
  measure(state);
  if (can_shift_) shift_against_intercepts(state);
  for (int trait = 0; trait < model_.traits; ++trait)
    if (!stretchable_[trait].empty()) stretch_trait(trait, state);
  redraw_population(state);
  if (can_move_map_) {
    const bool free_gamma = model_.is_free(model_.gamma());
    if (model_.geometry == Geometry::inner_product) {
      stretch_map(1, -1, 0, state);
      if (free_gamma) stretch_map(0, 1, -1, state);
    } else {
      translate_map(state);
      if (free_gamma) stretch_map(1, 1, -1, state);
    }
  }
  apply(state);
}

void Symmetries::measure(const State& state) {
  const int dims = model_.dims, traits = model_.traits, size = traits + model_.covariates;
  const int blocks = problem_.layout.blocks();
  // Sums the product of two columns of [scores, covariates], in float for short stretches only.
  const auto product_sum = [&](int first, int second) {
    const auto column = [&](int block, int k) -> const Lanes& {
      return k < model_.scores() ? state.scores[std::size_t(block) * model_.scores() + k]
                                 : problem_.covariates(block)[k - model_.scores()];
    };
    double total = 0;
    for (int start = 0; start < blocks; start += 32) {
      Lanes part = 0.f;
      for (int block = start; block < std::min(blocks, start + 32); ++block)
        part = fma(column(block, first), column(block, second), part);
      total += sum(part);
    }
    return total;
  };
  moments_.resize(size, size);
  for (int row = 0; row < size; ++row)
    for (int column = 0; column <= row; ++column)
      moments_(row, column) = moments_(column, row) = product_sum(dims + row, dims + column);
  traits_ = problem_.population.loadings(state.values);
  position_sum_.resize(dims), position_shift_.setZero(dims);
  position_squares_ = 0, position_factor_ = 1;
  for (int k = 0; k < dims; ++k)
    position_sum_[k] = product_sum(k, model_.scores()), position_squares_ += product_sum(k, k);
}

// Traits less their means under `loadings`, as a map of [trait scores, covariates].
Matrix Symmetries::residual_map(const Matrix& loadings) const {
  Matrix residual = traits_;
  residual.rightCols(model_.covariates) -= loadings.rightCols(model_.covariates);
  return residual;
}

int Symmetries::slope_set(int item, int intercept) const {
  const Shape& shape = model_.shape(item);
  if (shape.slope_sets == 0) return -1;
  return model_.slopes(item) +
         (shape.nominal ? intercept * static_cast<int>(shape.terms.size()) : 0);
}

// Adds a constant to each trait and takes it out of the intercepts. Its conditional is normal.
// Positions act like traits when the map is an inner product, and then they shift too.
void Symmetries::shift_against_intercepts(State& state) {
  Vector& values = state.values;
  const int traits = model_.traits;
  const int dims = model_.geometry == Geometry::inner_product ? model_.dims : 0;
  const Matrix loadings = problem_.population.loadings(values);
  const Matrix inverse = Cholesky(covariance(loadings)).solve(Matrix::Identity(traits, traits));
  const Vector residual_sum = residual_map(loadings).lazyProduct(moments_.col(traits));
  Matrix precision = count_ * Matrix::Identity(traits + dims, traits + dims);
  precision.topLeftCorner(traits, traits) = count_ * inverse;
  Vector pull(traits + dims);
  pull.head(traits) = -inverse.lazyProduct(residual_sum);
  pull.tail(dims) = -position_sum_.head(dims);

  std::vector<std::pair<int, double>> effects;  // of each shift on one intercept's predictor
  const auto for_each_intercept = [&](const auto& visit) {
    for (int item = 0; item < model_.items(); ++item) {
      const Shape& shape = model_.shape(item);
      const double reach =
          (shape.nominal ? -1 : 1) * values[model_.gamma()] * model_.position_deviation;
      for (int k = 0; k < shape.intercepts; ++k) {
        effects.clear();
        int slope = slope_set(item, k);
        for (int term : shape.terms) effects.emplace_back(term, slope < 0 ? 1 : values[slope++]);
        for (int axis = 0; axis < dims; ++axis)
          effects.emplace_back(traits + axis, reach * values[model_.rows[item] + axis]);
        visit(model_.own(item) + k);
      }
    }
  };
  for_each_intercept([&](int slot) {
    const Parameter& prior = model_.parameters[model_.parameter_at[slot]];
    const double weight = 1 / (prior.second * prior.second);
    for (const auto& [row, effect] : effects) {
      pull[row] += weight * effect * (values[slot] - prior.first);
      for (const auto& [column, other] : effects) precision(row, column) += weight * effect * other;
    }
  });
  Vector noise(pull.size());
  for (double& value : noise) value = state.random.normal();
  const Cholesky factor(precision);
  const Vector shift = factor.solve(pull) + factor.shape_noise(noise);
  if (!shift.allFinite()) return;
  for_each_intercept([&](int slot) {
    for (const auto& [row, effect] : effects) values[slot] -= effect * shift[row];
  });
  traits_.col(traits) += shift.head(traits);
  for (int k = 0; k < dims; ++k) {
    const double step = shift[traits + k];
    position_squares_ += step * (2 * position_sum_[k] + count_ * step);
    position_sum_[k] += count_ * step, position_shift_[k] += step;
  }
}

// Multiplies a trait by e^x and divides its slopes by that.
void Symmetries::stretch_trait(int trait, State& state) {
  const Matrix loadings = problem_.population.loadings(state.values);
  const Vector precision = Cholesky(covariance(loadings)).solve(Vector::Unit(model_.traits, trait));
  const Vector with_trait = moments_.lazyProduct(traits_.row(trait).transpose());
  const double quadratic = precision[trait] * traits_.row(trait).dot(with_trait);
  const double linear = precision.dot(residual_map(loadings).lazyProduct(with_trait)) - quadratic;

  // The slopes' log prior, Jacobian included, is a x^2 + b x + c e^-2x + d e^-x.
  double a = 0, b = 0, c = 0, d = 0;
  for (int slot : stretchable_[trait]) {
    const Parameter& prior = model_.parameters[model_.parameter_at[slot]];
    const double slope = state.values[slot], weight = 1 / (prior.second * prior.second);
    if (prior.prior == Prior::log_normal)
      a -= weight / 2, b += weight * (std::log(slope) - prior.first);
    else
      b -= 1, c -= weight * slope * slope / 2, d += weight * slope * prior.first;
  }
  const double factor = std::exp(slice(0, 8 / std::sqrt(count_), state.random, [&](double x) {
    const double s = std::exp(x);
    return x * (count_ + b + a * x) - s * (s * quadratic / 2 + linear) + (c / s + d) / s;
  }));
  traits_.row(trait) *= factor;
  for (int slot : stretchable_[trait]) state.values[slot] /= factor;
}

// Updates deviations, correlations, paths and regressions with the traits held fixed.
void Symmetries::redraw_population(State& state) {
  Vector& values = state.values;
  const auto scatter = [&](const Matrix& loadings) -> Matrix {
    const Matrix residual = residual_map(loadings), weighted = residual.lazyProduct(moments_);
    return weighted.lazyProduct(residual.transpose());
  };
  const std::size_t choices = population_parameters_.size();
  for (std::size_t k = 0; k < std::min(choices, kPopulationUpdates); ++k) {
    const int index =
        population_parameters_[choices > kPopulationUpdates ? state.random() % choices : k];
    const Parameter& parameter = model_.parameters[index];
    if (model_.traits == 1 && parameter.prior == Prior::deviation) {  // conjugate
      const double squares = scatter(problem_.population.loadings(values))(0, 0);
      values[parameter.slot] = std::sqrt((parameter.second + squares / 2) /
                                         state.random.gamma(parameter.first + count_ / 2));
      continue;
    }
    const Coordinates& scale = problem_.plain;
    const auto log_density = [&](double x) {
      scale.set(index, x, values);
      const Matrix loadings = problem_.population.loadings(values);
      const Cholesky factor(covariance(loadings));
      return scale.log_prior(index, x, values) -
             (count_ * factor.log_determinant() + factor.solve(scatter(loadings)).trace()) / 2;
    };
    const double start = scale.coordinate(index, values);
    scale.set(index, slice(start, 8 / std::sqrt(count_), state.random, log_density), values);
  }
}

void Symmetries::translate_map(State& state) {
  const double unit = model_.position_deviation;  // the shift is in respondents' scores
  for (int k = 0; k < model_.dims; ++k) {
    double precision = count_, pull = -position_sum_[k];
    for (int item = 0; item < model_.items(); ++item) {
      const int slot = model_.rows[item] + k;
      const double ratio = unit / model_.parameters[model_.parameter_at[slot]].second;
      precision += ratio * ratio, pull -= ratio * ratio * state.values[slot] / unit;
    }
    const double shift = pull / precision + state.random.normal() / std::sqrt(precision);
    for (int item = 0; item < model_.items(); ++item)
      state.values[model_.rows[item] + k] += unit * shift;
    position_squares_ += shift * (2 * position_sum_[k] + count_ * shift);
    position_sum_[k] += count_ * shift, position_shift_[k] += shift;
  }
}

// Multiplies respondents' positions, items' positions and gamma by the given powers of e^x.
void Symmetries::stretch_map(int respondent_power, int item_power, int gamma_power, State& state) {
  Vector& values = state.values;
  double item_squares = 0;
  for (int item = 0; item < model_.items(); ++item)
    for (int slot = model_.rows[item]; slot < model_.slopes(item); ++slot) {
      const double z = values[slot] / model_.parameters[model_.parameter_at[slot]].second;
      item_squares += z * z;
    }
  const double respondents = count_ * model_.dims * respondent_power;
  const double items = static_cast<double>(model_.items()) * model_.dims * item_power;
  const double log_gamma = std::log(values[model_.gamma()]);
  const double width = 6 / std::sqrt(std::abs(respondents) + std::abs(items));
  const double x = slice(0, width, state.random, [&](double candidate) {
    return (respondents + items) * candidate -
           position_squares_ * std::exp(2 * respondent_power * candidate) / 2 -
           item_squares * std::exp(2 * item_power * candidate) / 2 +
           (gamma_power ? GammaPrior(model_, log_gamma + gamma_power * candidate).log_density : 0);
  });
  const double factor = std::exp(respondent_power * x), item_factor = std::exp(item_power * x);
  position_factor_ *= factor, position_shift_ *= factor, position_sum_ *= factor;
  position_squares_ *= factor * factor;
  for (int item = 0; item < model_.items(); ++item)
    values.segment(model_.rows[item], model_.dims) *= item_factor;
  values[model_.gamma()] *= std::exp(gamma_power * x);
}

void Symmetries::apply(State& state) const {
  const int dims = model_.dims, traits = model_.traits;
  const Matrix loadings = problem_.population.loadings(state.values);
  const Matrix whitened = Cholesky(covariance(loadings)).solve(residual_map(loadings));
  const Eigen::MatrixXf map =
      loadings.leftCols(traits).transpose().lazyProduct(whitened).cast<float>();
  std::vector<Lanes> old(traits);
  for (int block = 0; block < problem_.layout.blocks(); ++block) {
    Lanes* scores = &state.scores[std::size_t(block) * model_.scores()];
    const Lanes* covariates = problem_.covariates(block);
    for (int k = 0; k < dims; ++k)
      scores[k] = fma(scores[k], static_cast<float>(position_factor_),
                      static_cast<float>(position_shift_[k]));
    std::copy_n(scores + dims, traits, old.begin());
    for (int trait = 0; trait < traits; ++trait) {
      Lanes total = 0.f;
      for (int k = 0; k < map.cols(); ++k)
        total = fma(map(trait, k), k < traits ? old[k] : covariates[k - traits], total);
      scores[dims + trait] = total;
    }
  }
}

}  // namespace lsirm
