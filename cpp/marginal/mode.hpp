// The mode of the posterior with respondents integrated out, and a normal approximation there.
#pragma once

#include <deque>

#include "marginal/information.hpp"
#include "marginal/integrator.hpp"

namespace lsirm {

class ModeSearch {
 public:
  ModeSearch(std::shared_ptr<const Problem> problem, const Vector& start, Team team);

  // Takes quasi-Newton steps on `nodes` points for each respondent, until the next one promises
  // less than `tolerance` log units. Returns that promise.
  double climb(int nodes, double tolerance, int most_steps);

  Vector values() const { return problem_->straightened.values(point_); }
  double log_density(Effort effort);

  // Draws of `values`, one to a column. `nodes` is for the information behind them.
  Matrix approximate_draws(int count, int nodes, std::uint64_t seed);
  bool has_dense_information() const { return information_.is_dense(); }

 private:
  struct Evaluation {
    double log_density;
    Vector gradient;
  };
  enum class Want { value, gradient, gradient_and_information, information };
  Evaluation evaluate(const Vector& point, Effort effort, Want want, int tracking_steps);
  Vector relative_scales(const Vector& values) const;
  Vector direction(const Vector& gradient) const;
  std::vector<Vector> rotations() const;

  std::shared_ptr<const Problem> problem_;
  Team team_;
  Vector point_;
  std::vector<Peaks> peaks_;
  std::vector<std::uint64_t> seeds_;
  Information information_;
  std::deque<std::pair<Vector, Vector>> history_;  // steps, and how much the gradient fell
};

}  // namespace lsirm
