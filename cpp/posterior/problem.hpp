// A model with its responses. It never changes, so any number of chains may share one.
#pragma once

#include "layout/layout.hpp"
#include "posterior/coordinates.hpp"
#include "posterior/population.hpp"

namespace lsirm {

using Scores = std::vector<Lanes>;  // blocks x Model::scores()

struct Problem {
  // `definition` must be finished.
  Problem(Model definition, const Answers& answers);
  Problem(const Problem&) = delete;

  const Coordinates& coordinates(Intercepts intercepts) const {
    return intercepts == Intercepts::plain ? plain : straightened;
  }
  std::size_t score_count() const { return std::size_t(layout.blocks()) * model.scores(); }
  const Lanes* covariates(int block) const {
    return &layout.covariates[std::size_t(block) * model.covariates];
  }

  // The kernel's sums are those of the item rows, then those of the population's coefficients.
  int sum_count() const { return model.rows.back() + population.size(); }
  Vector gradient_of_values(const Vector& values, const Vector& sums) const;

  // Writes respondents x Model::scores(), in input order: position (without gamma), then traits.
  void write_respondents(const Vector& values, const Scores& scores, float* target) const;

  const Model model;
  const Layout layout;
  const Population population;
  const Coordinates plain, straightened;
};

}  // namespace lsirm
