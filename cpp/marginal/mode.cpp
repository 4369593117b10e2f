#include "marginal/mode.hpp"

#include "support/random.hpp"

namespace lsirm {
namespace {

constexpr std::size_t kHistory = 12;
constexpr double kInformingAnswers = 20000;  // per item; more sharpen no standard error much
constexpr double kLongestStep = .7;
// Precision added while climbing. Where the data say little the density is far from quadratic.
constexpr double kCaution = 4;
constexpr double kAnswerPrecision = .04;  // roughly what one answer tells of gamma times a position

// Roughly, on the scale of each value or its logarithm.
Vector prior_precisions(const Model& model) {
  Vector precisions = Vector::Ones(model.free());
  for (int index = 0; index < model.free(); ++index) {
    const auto& [slot, prior, first, second, base] = model.parameters[index];
    if (prior == Prior::normal || prior == Prior::log_normal || prior == Prior::gamma)
      precisions[index] = 1 / (second * second);
  }
  return precisions;
}

// The answers fix gamma times a position, so a smaller gamma leaves every item more room. The
// plain joint mode overlooks that, and puts gamma too high. This is the log of that room, and its
// slope in gamma: each coordinate's room goes as 1 / gamma, until its prior is all that holds it.
std::pair<double, double> log_room_of_items(const Problem& problem, double gamma) {
  const Model& model = problem.model;
  // On a faint map, an item is placed only as far as its respondents are.
  const double of_respondent = kAnswerPrecision * std::pow(gamma * model.position_deviation, 2) *
                               static_cast<double>(problem.layout.responses) /
                               problem.layout.respondents;
  double log_room = 0, slope = 0;
  for (int item = 0; item < model.items(); ++item)
    for (int slot = model.rows[item]; slot < model.slopes(item); ++slot) {
      if (!model.is_free(slot)) continue;
      const double reach = gamma * model.parameters[model.parameter_at[slot]].second;
      const double gain =
          kAnswerPrecision * reach * reach * problem.layout.item_answers[item] * of_respondent;
      log_room -= std::log1p(gain) / 4, slope -= gain / (1 + gain) / (gamma + 1e-300);
    }
  return {log_room, slope};
}

}  // namespace

// What a unit of each coordinate is on that scale: 1, but for gamma's.
Vector ModeSearch::relative_scales(const Vector& values) const {
  const Model& model = problem_->model;
  Vector scales = Vector::Ones(model.free());
  if (model.is_free(model.gamma()))
    scales[model.parameter_at[model.gamma()]] =
        std::min(1., problem_->straightened.gamma_unit() / values[model.gamma()]);
  return scales;
}

ModeSearch::ModeSearch(std::shared_ptr<const Problem> problem, const Vector& start, Team team)
    : problem_(std::move(problem)), team_(std::move(team)), peaks_(problem_->layout.blocks()) {
  if (start.size() != problem_->model.size())
    throw std::invalid_argument("a start needs one value for every slot");
  point_ = problem_->straightened.point(start);
  for (int j = 0; j < problem_->layout.respondents; ++j) seeds_.push_back(scramble(j));
}

ModeSearch::Evaluation ModeSearch::evaluate(const Vector& point, Effort effort, Want want,
                                            int tracking_steps) {
  const Problem& problem = *problem_;
  const Coordinates& coordinates = problem.straightened;
  const Vector values = coordinates.values(point);
  const KernelInput input(problem, values);
  const int blocks = problem.layout.blocks();
  const bool informs = want == Want::information || want == Want::gradient_and_information;
  int rarest = problem.layout.respondents;
  for (int answers : problem.layout.item_answers)
    rarest = answers ? std::min(rarest, answers) : rarest;
  const int stride = std::max(1, static_cast<int>(rarest / kInformingAnswers));

  // Tasks depend on the problem alone, so the sums do not depend on the threads.
  std::vector<OuterProducts> products(informs, OuterProducts(problem.model));
  const int affordable = informs ? static_cast<int>((1 << 21) / (products[0].entries() + 1)) : 64;
  const int tasks = std::min({std::clamp(affordable, 4, 64), (blocks + 15) / 16});
  if (informs) products.resize(tasks, products[0]);
  std::vector<Vector> sums(tasks, Vector::Zero(problem.sum_count()));
  std::vector<double> totals(tasks);
  team_.for_each(tasks, [&](int task, int) {
    Integrator integrator(problem);
    Eigen::MatrixXf gradients(informs ? point.size() : 0, kLanes);
    Vector lane_sums(problem.sum_count());
    for (int block = blocks * task / tasks; block < blocks * (task + 1) / tasks; ++block) {
      if (want == Want::information && block % stride) continue;
      team_.throw_if_stopped();
      integrator.select_block(block, input);
      Peaks& peaks = peaks_[block];
      if (peaks.empty())
        peaks = integrator.locate();
      else
        for (int step = 0; step < tracking_steps; ++step) integrator.track(peaks);
      totals[task] += integrator.integrate(peaks, seeds_.data(), effort).total();
      if (want == Want::value) continue;
      const std::vector<Lanes>& gradient = integrator.gradient();
      for (int k = 0; k < problem.sum_count(); ++k) sums[task][k] += sum(gradient[k]);
      if (!informs || block % stride) continue;
      for (int lane = 0; lane < kLanes; ++lane) {
        for (int k = 0; k < problem.sum_count(); ++k) lane_sums[k] = gradient[k][lane];
        const Vector by_value = problem.gradient_of_values(values, lane_sums);
        gradients.col(lane) = coordinates.pull_back(point, values, by_value, false).cast<float>();
      }
      products[task].add(gradients);
    }
  });
  if (informs) {
    const Vector prior =
        prior_precisions(problem.model).array() + (want == Want::information ? 0 : kCaution);
    const int used = (blocks + stride - 1) / stride;
    information_ = Information(products, 1. * blocks / used,
                               prior.cwiseProduct(relative_scales(values).cwiseAbs2()));
  }
  for (int task = 1; task < tasks; ++task) sums[0] += sums[task], totals[0] += totals[task];
  const auto [log_room, room_slope] = log_room_of_items(problem, values[problem.model.gamma()]);
  Vector by_value = problem.gradient_of_values(values, sums[0]);
  by_value[problem.model.gamma()] += room_slope;
  return {totals[0] + log_room + coordinates.log_prior(point, values),
          coordinates.pull_back(point, values, by_value)};
}

// Limited-memory BFGS that starts from the information instead of a multiple of the identity.
Vector ModeSearch::direction(const Vector& gradient) const {
  Vector result = gradient;
  std::vector<double> shares(history_.size());
  for (std::size_t k = history_.size(); k-- > 0;) {
    const auto& [step, fall] = history_[k];
    shares[k] = step.dot(result) / step.dot(fall);
    result -= shares[k] * fall;
  }
  result = information_.solve(result);
  for (std::size_t k = 0; k < history_.size(); ++k) {
    const auto& [step, fall] = history_[k];
    result += (shares[k] - fall.dot(result) / step.dot(fall)) * step;
  }
  return result;
}

double ModeSearch::climb(int nodes, double tolerance, int most_steps) {
  if (point_.size() == 0) return 0;
  const Effort effort{nodes, nodes};  // a fixed number keeps the gradient smooth
  const auto extent = [&](const Vector& step) {
    return step.cwiseProduct(relative_scales(values())).cwiseAbs().maxCoeff();
  };
  Vector gradient = evaluate(point_, effort, Want::gradient_and_information, 1).gradient;
  double travelled = 0;
  for (int count = 0;; ++count) {
    Vector step = direction(gradient);
    const double promise = gradient.dot(step) / 2;
    if (!(promise > tolerance) || count == most_steps) return promise;
    step *= std::min(1., kLongestStep / extent(step));
    const double length = extent(step);
    const bool refresh = (travelled += length) > 3 * kLongestStep;
    if (refresh) travelled = 0;
    const Want want = refresh ? Want::gradient_and_information : Want::gradient;
    const Vector fall = gradient - evaluate(point_ + step, effort, want, 1).gradient;
    if (!fall.allFinite()) return promise;
    // Judge the step by its two slopes, which are far less noisy than the two densities. After an
    // overshoot, go back to where the slope is 0 and take the gradient to be linear on the way.
    const double rise = step.dot(gradient), bend = step.dot(fall);
    if (bend > .05 * rise) history_.emplace_back(step, fall);
    if (history_.size() > kHistory) history_.pop_front();
    const double share = bend > 1.3 * rise ? rise / bend : 1;
    point_ += share * step, gradient -= share * fall;
  }
}

double ModeSearch::log_density(Effort effort) {
  return evaluate(point_, effort, Want::value, 1).log_density;
}

// Orthonormal directions in which the map, or exploratory slopes, turn without any effect.
std::vector<Vector> ModeSearch::rotations() const {
  const Model& model = problem_->model;
  std::vector<Vector> result;
  const auto add_planes = [&](int axes, bool of_slopes) {
    for (int first = 0; first < axes; ++first)
      for (int second = 0; second < first; ++second) {
        Vector turn = Vector::Zero(point_.size());
        for (int item = 0; item < model.items(); ++item) {
          const int end = of_slopes ? model.own(item) : model.slopes(item);
          for (int slot = of_slopes ? model.slopes(item) : model.rows[item]; slot < end;
               slot += axes) {
            if (!model.is_free(slot)) return;  // an anchor holds the frame
            const int a = model.parameter_at[slot + first], b = model.parameter_at[slot + second];
            turn[a] = -point_[b], turn[b] = point_[a];
          }
        }
        for (const Vector& earlier : result) turn -= earlier.dot(turn) * earlier;
        if (turn.norm() > 1e-6) result.push_back(turn.normalized());
      }
  };
  if (model.geometry == Geometry::euclidean || model.geometry == Geometry::inner_product)
    add_planes(model.dims, false);
  if (model.exploratory) add_planes(model.traits, true);
  return result;
}

Matrix ModeSearch::approximate_draws(int count, int nodes, std::uint64_t seed) {
  evaluate(point_, {nodes, nodes}, Want::information, 1);
  const std::vector<Vector> turns = rotations();
  Random random(seed);
  Matrix draws(problem_->model.size(), count);
  Vector noise(point_.size());
  for (int draw = 0; draw < count; ++draw) {
    team_.throw_if_stopped();
    for (double& value : noise) value = random.normal();
    Vector offset = information_.shape_noise(noise);
    // A straight step along a rotation would stretch the map.
    for (const Vector& turn : turns) offset -= turn.dot(offset) * turn;
    draws.col(draw) = problem_->straightened.values(point_ + offset);
  }
  return draws;
}

}  // namespace lsirm
