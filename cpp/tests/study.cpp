#include "tests/study.hpp"

#include <algorithm>

#include "support/random.hpp"

namespace lsirm::test {
namespace {

constexpr double kInterceptDeviation = 2, kResidualDeviation = .8;

Shape shape_of(const Plan& plan, const std::string& family, std::vector<int> terms) {
  Shape shape;
  shape.family = family, shape.terms = std::move(terms), shape.nominal = family == "nominal";
  const bool has_steps = family == "graded" || family == "partial_credit" || shape.nominal;
  shape.categories = has_steps ? 4 : family == "continuous" ? 0 : 2;
  if (family == "graded" || shape.categories == 2) shape.link = plan.link;
  shape.intercepts = has_steps ? 3 : 1;
  shape.own = family == "3pl" || family == "continuous" ? 2
              : family == "4pl"                         ? 3
                                                        : shape.intercepts;
  shape.slope_sets = shape.nominal ? shape.intercepts : plan.slopes != Slopes::fixed;
  shape.reference = shape.nominal ? 2 : 0;
  return shape;
}

// Model::fixed holds the true values.
Model model_of(const Plan& plan, Random& random) {
  Model model;
  model.geometry = kGeometries.at(plan.geometry), model.dims = plan.dims;
  model.spike.probability = plan.spike ? .5 : 0;
  std::vector<std::vector<int>> terms{{0}};
  if (plan.structured) {
    model.traits = 3, model.covariates = 2, model.position_deviation = .8;
    model.products = {{0, 1}};
    terms = {{0}, {1, 2}, {2, 3}};
  }
  for (std::size_t k = 0; k < std::max(plan.families.size(), terms.size()); ++k)
    model.shapes.push_back(
        shape_of(plan, plan.families[k % plan.families.size()], terms[k % terms.size()]));

  std::vector<double> values;
  const auto set = [&](int slot, double value, Prior prior, double a, double b, int base = -1) {
    values.at(slot) = value;
    if (!plan.only_intercepts) model.parameters.push_back({slot, prior, a, b, base});
  };
  const auto add = [&](auto... arguments) {
    values.push_back(0);
    set(static_cast<int>(values.size()) - 1, arguments...);
  };
  for (int item = 0; item < plan.items; ++item) {
    model.item_shapes.push_back(item % static_cast<int>(model.shapes.size()));
    const Shape& shape = model.shape(item);
    for (int k = 0; k < plan.dims; ++k) add(random.normal(), Prior::normal, 0, 1);
    for (int k = 0; k < shape.slopes(); ++k)
      if (plan.slopes == Slopes::free || shape.nominal || shape.terms[k] == model.traits)
        add(random.uniform(-.5, 1), Prior::normal, 0, 2);
      else
        add(random.uniform(.5, 1.2), Prior::log_normal, .5, 1);
    const int first = static_cast<int>(values.size());
    values.push_back(random.uniform(0, 2));
    model.parameters.push_back({first, Prior::normal, 0, kInterceptDeviation});
    for (int k = 1; k < shape.intercepts; ++k)
      add(values.back() - random.uniform(.4, 1),
          shape.family == "graded" ? Prior::below : Prior::normal, 0, kInterceptDeviation,
          shape.family == "graded" ? first + k - 1 : -1);
    if (shape.family == "continuous") add(kResidualDeviation, Prior::deviation, 1, .1);
    if (shape.family == "3pl" || shape.family == "4pl") add(.15, Prior::probability, 2, 10);
    if (shape.family == "4pl") add(.9, Prior::probability, 20, 2);
  }

  model.rows = {static_cast<int>(values.size())};  // enough to locate the slots after the items
  values.resize(model.size());
  std::fill_n(&values[model.gamma()], 1 + model.traits, 1.);
  if (plan.dims) set(model.gamma(), .7, Prior::gamma, .5, 1);
  if (plan.slopes == Slopes::fixed) set(model.deviation(0), .9, Prior::deviation, 1, 1);
  if (plan.structured) {
    set(model.partial(1, 0), .4, Prior::correlation, 1, 1);
    set(model.path(2, 1), .3, Prior::normal, 0, 2);
    set(model.regression(0, 1), -.5, Prior::normal, 0, 2);
  }
  model.fixed = Eigen::Map<Vector>(values.data(), model.size());
  model.finish();
  return model;
}

float draw_answer(const Model& model, const Respondent& respondent, int item, Random& random) {
  const auto probability = [&](double answer) {
    return plain_probability(model, model.fixed.data(), respondent, item, answer);
  };
  const int categories = model.shape(item).categories;
  if (categories == 0) {  // two values of a normal density give its mean
    const double deviation = model.fixed[model.own(item) + 1];
    const double mean = deviation * deviation * std::log(probability(.5) / probability(-.5));
    return static_cast<float>(mean + deviation * random.normal());
  }
  int category = 0;
  for (double left = random.uniform(); category + 1 < categories; ++category)
    if ((left -= probability(category)) < 0) break;
  return static_cast<float>(category);
}

Plan normal_plan() {
  Plan plan;
  plan.families = {"continuous"}, plan.dims = 0, plan.items = 3, plan.respondents = 37;
  plan.missing = 0, plan.only_intercepts = true;
  return plan;
}

}  // namespace

Plan Plan::scattered() const {
  Plan plan = *this;
  plan.items = 203, plan.answers_each = 14;
  return plan;
}

std::string Plan::name() const {
  return (families.size() > 1 ? "all families" : families[0]) + ", " + link + ", " + geometry +
         ", dims " + std::to_string(dims) + ", slopes " + std::to_string(static_cast<int>(slopes)) +
         (structured ? ", structured" : "") + (spike ? ", spike" : "") +
         (answers_each ? ", gathered" : ", shared");
}

Study::Study(const Plan& plan)
    : respondents(plan.respondents), by_respondent(plan.respondents), by_item(plan.items) {
  Random random(1);
  const Model definition = model_of(plan, random);
  truth = definition.fixed;
  std::vector<float> dense(std::size_t(plan.respondents) * plan.items, NAN), sparse, covariates;
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> columns;
  for (int j = 0; j < plan.respondents; ++j) {
    for (int k = 0; k < definition.scores(); ++k)
      respondents[j].scores[k] = static_cast<float>(random.normal());
    covariates.push_back(static_cast<float>(random.normal()));
    respondents[j].covariate = covariates.back();
    for (int k = 0; k < (plan.answers_each ? plan.answers_each : plan.items); ++k) {
      if (random.uniform() < plan.missing || (plan.missing > 0 && j == 5)) continue;  // a blank row
      const int item = (j * plan.answers_each + k) % plan.items;
      const Answer answer{j, item, draw_answer(definition, respondents[j], item, random)};
      for (auto* list : {&answers, &by_respondent[j], &by_item[item]}) list->push_back(answer);
      dense[std::size_t(j) * plan.items + item] = answer.value;
      sparse.push_back(answer.value), columns.push_back(item);
    }
    row_starts.push_back(static_cast<std::int64_t>(sparse.size()));
  }
  Answers view{plan.respondents, plan.items, dense.data()};
  view.covariates = covariates.data();
  if (plan.answers_each)
    view.values = sparse.data(), view.row_starts = row_starts.data(), view.columns = columns.data();
  problem = std::make_shared<const Problem>(definition, view);
}

bool Study::gathers() const {
  const auto& runs = problem->layout.runs;
  return std::any_of(runs.begin(), runs.end(), [](auto run) { return run.panel == kGathered; });
}

Scores Study::pack(const std::vector<Respondent>& people) const {
  Scores scores(problem->score_count(), 1.5f);
  for (int place = 0; place < problem->layout.respondents; ++place)
    for (int k = 0; k < model().scores(); ++k)
      scores[place / kLanes * model().scores() + k][place % kLanes] =
          static_cast<float>(people[problem->layout.order[place]].scores[k]);
  return scores;
}

std::vector<Respondent> Study::unpack(const Scores& scores) const {
  std::vector<Respondent> people = respondents;
  for (int place = 0; place < problem->layout.respondents; ++place)
    for (int k = 0; k < model().scores(); ++k)
      people[problem->layout.order[place]].scores[k] =
          scores[place / kLanes * model().scores() + k][place % kLanes];
  return people;
}

double Study::log_likelihood(const Vector& values, const std::vector<Respondent>& people,
                             const std::vector<Answer>& some) const {
  double total = 0;
  for (const auto& [respondent, item, value] : some)
    total += std::log(plain_probability(model(), values.data(), people[respondent], item, value));
  return total;
}

// A respondent's average answer is normal around the average intercept, and sufficient for it.
NormalStudy::NormalStudy() : Study(normal_plan()) {
  const double items = model().items(), count = problem->layout.respondents;
  const double variance =
      std::pow(truth[model().deviation(0)], 2) + std::pow(kResidualDeviation, 2) / items;
  const double precision = count / variance + items / std::pow(kInterceptDeviation, 2);
  double total = 0;
  for (const Answer& answer : answers) total += answer.value / items;
  mean = total / variance / precision, deviation = 1 / std::sqrt(precision);
}

double NormalStudy::average_intercept(const Vector& values) const {
  double total = 0;
  for (int item = 0; item < model().items(); ++item) total += values[model().own(item)];
  return total / model().items();
}

}  // namespace lsirm::test
