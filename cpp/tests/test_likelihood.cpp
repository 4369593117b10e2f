// The kernel's values, gradients and predictions against the plain model.
#include "posterior/prediction.hpp"
#include "tests/check.hpp"
#include "tests/study.hpp"

namespace lsirm::test {
namespace {

void check_values(const Study& study) {
  Likelihood likelihood(*study.problem, Team{});
  const Scores scores = study.pack(study.respondents);
  const auto check_sum = [&](double found, const std::vector<Answer>& some) {
    CHECK_NEAR(found, study.log_likelihood(study.truth, study.respondents, some),
               3e-6 * static_cast<double>(some.size() + 1));
  };
  check_sum(likelihood.value(study.truth, scores), study.answers);
  const Vector by_item = likelihood.by_item(study.truth, scores);
  for (int item = 0; item < by_item.size(); ++item) check_sum(by_item[item], study.by_item[item]);
  const auto& blocks = likelihood.by_respondent(study.truth, scores);
  const Layout& layout = study.problem->layout;
  for (int place = 0; place < layout.respondents; ++place)
    check_sum(blocks[place / kLanes].lanes[place % kLanes],
              study.by_respondent[layout.order[place]]);
}

void check_gradients(const Study& study) {
  const Model& model = study.model();
  Likelihood likelihood(*study.problem, Team{});
  const auto gradient = [&](Mode mode) {
    Scores by_score(study.problem->score_count(), NAN);
    const Vector by_value =
        likelihood.gradient(mode, study.truth, study.pack(study.respondents),
                            [&](std::size_t first, std::size_t end, const Lanes* lanes) {
                              std::copy_n(lanes, end - first, &by_score[first]);
                            });
    for (int lane = study.problem->layout.respondents % kLanes; lane % kLanes; ++lane)
      CHECK(by_score.back()[lane] == 0);  // a spare lane
    return std::pair(by_value, study.unpack(by_score));
  };
  const auto exact = gradient(Mode::gradient), rough = gradient(Mode::force);

  Vector values = study.truth;
  std::vector<Respondent> people = study.respondents;
  const auto check_slope = [&](double& x, const std::vector<Answer>& some, double exact_slope,
                               double rough_slope) {
    const double start = x, step = 1e-7;
    x = start + step;
    const double above = study.log_likelihood(values, people, some);
    x = start - step;
    const double slope = (above - study.log_likelihood(values, people, some)) / (2 * step);
    x = start;
    const double scale = 1 + std::abs(slope) + std::sqrt(some.size());
    CHECK_NEAR(exact_slope, slope, 3e-5 * scale);
    CHECK_NEAR(rough_slope, slope, 1e-2 * scale);
  };
  for (int item = 0; item <= model.items(); ++item) {  // the last round is for the population
    const bool is_item = item < model.items();
    for (int slot = model.rows[item]; slot < (is_item ? model.rows[item + 1] : model.size());
         ++slot)
      if (model.is_free(slot))
        check_slope(values[slot], is_item ? study.by_item[item] : study.answers, exact.first[slot],
                    rough.first[slot]);
  }
  for (std::size_t j = 0; j < people.size(); ++j)
    for (int k = 0; k < model.scores(); ++k)
      check_slope(people[j].scores[k], study.by_respondent[j], exact.second[j].scores[k],
                  rough.second[j].scores[k]);
}

void check_both_layouts(const Plan& shared) {
  for (const Plan& plan : {shared, shared.scattered()}) {
    context = plan.name();
    const Study study(plan);
    CHECK(study.gathers() == (plan.answers_each > 0));
    check_values(study);
    check_gradients(study);
  }
}

}  // namespace

TEST(likelihood_of_every_family_and_link) {
  for (const std::string& family : kFamilies)
    for (const char* link : {"logit", "probit", "loglog", "cloglog"}) {
      Plan plan;
      plan.families = {family}, plan.link = link;
      check_both_layouts(plan);
      if (family == "partial_credit" || family == "nominal" || family == "continuous") break;
    }
}

TEST(likelihood_of_every_geometry) {
  for (const auto& geometry : kGeometries)
    for (int dims : {1, 2, kMaxDims}) {
      Plan plan;
      plan.geometry = geometry.first, plan.dims = dims;
      plan.slopes = dims == 2 ? Slopes::positive : Slopes::fixed;
      check_both_layouts(plan);
    }
}

TEST(likelihood_of_mixed_items_on_several_traits) {
  for (int dims : {0, 3})
    for (Slopes slopes : {Slopes::fixed, Slopes::free}) {
      Plan plan;
      plan.families = kFamilies, plan.structured = true, plan.dims = dims, plan.slopes = slopes;
      check_both_layouts(plan);
    }
}

TEST(likelihood_at_the_edges_of_blocks_panels_and_chunks) {
  Plan plan;
  for (int respondents : {1, kLanes - 1, kLanes, kLanes + 1, 450}) {
    context = std::to_string(respondents) + " respondents";
    plan.respondents = respondents, plan.items = 97;
    const Study study(plan);
    CHECK(study.problem->layout.panels.size() > 2);
    CHECK(respondents < 450 || study.problem->layout.chunks.size() > 1);
    check_values(study);
    check_gradients(study);
  }
}

TEST(likelihood_predicts_every_category) {
  Plan plan;
  plan.families = kFamilies, plan.structured = true, plan.slopes = Slopes::free;
  const Study study(plan);
  const Model& model = study.model();
  const int count = plan.respondents, categories = 4;
  std::vector<float> people(count * model.scores()), eta(plan.items * count),
      probabilities(plan.items * categories * count);
  study.problem->write_respondents(study.truth, study.pack(study.respondents), people.data());
  predict(model, study.truth, people.data(), count, categories, eta.data(), probabilities.data());
  for (int item = 0; item < plan.items; ++item)
    for (int c = 0; c < model.shape(item).categories; ++c)
      for (int j = 0; j < count; ++j)
        CHECK_NEAR(probabilities[(item * categories + c) * count + j],
                   plain_probability(model, study.truth.data(), study.respondents[j], item, c),
                   1e-5);
}

}  // namespace lsirm::test
