// Simulated studies: a model, its true values, and answers drawn from the plain model.
#pragma once

#include <map>
#include <memory>

#include "posterior/problem.hpp"
#include "tests/plain_model.hpp"

namespace lsirm::test {

inline const std::vector<std::string> kFamilies{"binary",         "3pl",     "4pl",       "graded",
                                                "partial_credit", "nominal", "continuous"};
inline const std::map<std::string, Geometry> kGeometries{
    {"euclidean", Geometry::euclidean},
    {"manhattan", Geometry::manhattan},
    {"chebyshev", Geometry::chebyshev},
    {"inner_product", Geometry::inner_product}};

enum class Slopes { fixed, positive, free };

// The defaults leave the last block, and the last tile, partly empty at every vector width.
struct Plan {
  std::vector<std::string> families{"binary"};  // items take them in turn
  std::string link = "logit", geometry = "euclidean";
  int dims = 2, respondents = 71, items = 19;
  Slopes slopes = Slopes::fixed;
  bool structured = false;  // three traits, with correlation, path, product and covariate
  bool spike = false;
  bool only_intercepts = false;  // nothing else is free
  double missing = .15;
  int answers_each = 0;  // above 0, each respondent gets that many items, in sparse storage

  // The same with so few answers to each of so many items that the layout gathers them.
  Plan scattered() const;
  std::string name() const;
};

struct Answer {
  int respondent, item;
  float value;
};

struct Study {
  explicit Study(const Plan& plan);

  const Model& model() const { return problem->model; }
  bool gathers() const;
  // Between input order and the core's blocks. Spare lanes get scores that must have no effect.
  Scores pack(const std::vector<Respondent>& people) const;
  std::vector<Respondent> unpack(const Scores& scores) const;
  double log_likelihood(const Vector& values, const std::vector<Respondent>& people,
                        const std::vector<Answer>& some) const;

  std::shared_ptr<const Problem> problem;
  Vector truth;
  std::vector<Respondent> respondents;
  std::vector<Answer> answers;
  std::vector<std::vector<Answer>> by_respondent, by_item;
};

// Continuous items of which only the intercepts are unknown. Their posterior is normal.
struct NormalStudy : Study {
  NormalStudy();
  double average_intercept(const Vector& values) const;

  double mean, deviation;  // of the average intercept
};

}  // namespace lsirm::test
