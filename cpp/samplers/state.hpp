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
  for (std::size_t first = 0; first < scores.size(); first += 32) {
    Lanes part = 0.f;  // single precision will do for so few
    for (std::size_t k = first; k < std::min(scores.size(), first + 32); ++k)
      part = fma(scores[k], scores[k], part);
    totals.add(part);
  }
  return totals.total();
}

}  // namespace lsirm
