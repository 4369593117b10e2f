// A view of the caller's responses: category numbers from 0, or continuous scores.
#pragma once

#include <cmath>
#include <cstdint>

namespace lsirm {

struct Answers {
  int respondents = 0, width = 0;
  const float* values = nullptr;  // dense, row by row, with NaN for no answer; or sparse:
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* columns = nullptr;
  const std::int32_t* items = nullptr;  // the model's item in each column; null if they agree
  const float* covariates = nullptr;    // respondents x (Model::covariates - 1)

  // Calls visit(item, value) for each answer of one respondent.
  template <class Visit>
  void for_each(int respondent, const Visit& visit) const {
    if (row_starts) {
      for (auto k = row_starts[respondent]; k < row_starts[respondent + 1]; ++k)
        visit(item(columns[k]), values[k]);
      return;
    }
    const float* row = values + static_cast<std::int64_t>(respondent) * width;
    for (int column = 0; column < width; ++column)
      if (!std::isnan(row[column])) visit(item(column), row[column]);
  }

  int item(int column) const { return items ? items[column] : column; }
};

}  // namespace lsirm
