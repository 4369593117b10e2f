// Where a chain is. Every update leaves `log_likelihood` true.
#pragma once

#include "posterior/problem.hpp"
#include "support/random.hpp"

namespace lsirm {

struct State {
  Vector values;
  Scores scores;
  double log_likelihood = 0;
  Random random;
};

inline double squared_norm(const Scores& scores) {
  LaneTotals totals;
  for (const Lanes& score : scores) totals.add(score * score);
  return totals.total();
}

}  // namespace lsirm
