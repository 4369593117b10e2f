// Moves that leave every predictor, and so the likelihood, unchanged.
//
// Along these directions all respondents move together, which a sampler that follows gradients
// does ever more slowly as they grow in number. Here it costs a few sums.
#pragma once

#include "samplers/state.hpp"

namespace lsirm {

class Symmetries {
 public:
  explicit Symmetries(const Problem& problem);
  void update(State& state);

 private:
  // One intercept's slopes: the first slot of the set, or -1 where they are all 1.
  int slope_set(int item, int intercept) const;

  void measure(const State& state);
  Matrix residual_map(const Matrix& loadings) const;
  void shift_against_intercepts(State& state);
  void stretch_trait(int trait, State& state);
  void redraw_population(State& state);
  void translate_map(State& state);
  void stretch_map(int respondent_power, int item_power, int gamma_power, State& state);
  void apply(State& state) const;

  const Problem& problem_;
  const Model& model_;
  double count_;  // of lanes
  bool can_shift_ = true, can_move_map_ = true;
  std::vector<std::vector<int>> stretchable_;  // for each trait its slopes, if all are free
  std::vector<int> population_parameters_;

  // The moves change only these summaries, until apply() passes them on to the scores.
  Matrix moments_;  // sums of products of [trait scores, covariates]
  Matrix traits_;   // traits, as a linear map of [trait scores, covariates]
  Vector position_sum_, position_shift_;
  double position_squares_ = 0, position_factor_ = 1;
};

}  // namespace lsirm
