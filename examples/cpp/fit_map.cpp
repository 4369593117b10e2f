// Fits the paper's model to simulated answers with the core alone, and checks what it recovers.
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include "samplers/chain.hpp"

namespace {

constexpr int kRespondents = 800, kItems = 20, kDims = 2;
constexpr int kWarmUp = 200, kDraws = 500;
constexpr double kTrueGamma = 1.5, kTrueSigma = 1;

// Respondents x items, row by row. NaN would mark a missing answer.
std::vector<float> simulate() {
  std::mt19937 engine(1);
  std::normal_distribution<double> normal;
  const auto draw = [&](int rows, int columns) -> lsirm::Matrix {
    return lsirm::Matrix::NullaryExpr(rows, columns, [&] { return normal(engine); });
  };
  const lsirm::Matrix items = draw(kItems, kDims), people = draw(kRespondents, kDims);
  const lsirm::Vector easiness = draw(kItems, 1).array() + 1.7 * kTrueGamma;
  const lsirm::Vector ability = draw(kRespondents, 1) * kTrueSigma;
  std::vector<float> answers;
  for (int j = 0; j < kRespondents; ++j)
    for (int i = 0; i < kItems; ++i) {
      const double distance = (people.row(j) - items.row(i)).norm();
      const double eta = ability[j] + easiness[i] - kTrueGamma * distance;
      answers.push_back(std::bernoulli_distribution(1 / (1 + std::exp(-eta)))(engine));
    }
  return answers;
}

// model/model.hpp sets out the slots.
lsirm::Model binary_items_on_a_map() {
  using lsirm::Prior;
  lsirm::Shape binary;
  binary.slope_sets = 0;  // all slopes are 1
  binary.terms = {0};     // the only trait

  lsirm::Model model;
  model.dims = kDims;
  model.shapes = {binary};
  model.item_shapes.assign(kItems, 0);
  int slot = 0;
  for (int item = 0; item < kItems; ++item) {
    for (int axis = 0; axis < kDims; ++axis)
      model.parameters.push_back({slot++, Prior::normal, 0, 1});
    model.parameters.push_back({slot++, Prior::normal, 0, 2});  // easiness
  }
  const int gamma = slot++, sigma = slot++;
  model.parameters.push_back({gamma, Prior::gamma, 0.5, 1});
  model.parameters.push_back({sigma, Prior::deviation, 1, 1});
  model.fixed = lsirm::Vector::Zero(slot + 3);  // one trait's correlation, path and mean stay 0
  model.fixed[gamma] = model.fixed[sigma] = 1;  // free, so these are only a start
  model.finish();
  return model;
}

}  // namespace

int main() {
  const std::vector<float> table = simulate();
  const auto problem = std::make_shared<const lsirm::Problem>(
      binary_items_on_a_map(), lsirm::Answers{kRespondents, kItems, table.data()});
  const lsirm::Model& model = problem->model;

  lsirm::Chain chain(problem, /*seed=*/1, lsirm::Team{});
  chain.scatter(model.fixed);
  chain.burn_in(100, /*move_items=*/true);
  for (int k = 0; k < kWarmUp; ++k) chain.advance(lsirm::Method::hmc, /*adapt=*/true);

  double gamma = 0, sigma = 0, acceptance = 0;
  for (int k = 0; k < kDraws; ++k) {
    acceptance += chain.advance(lsirm::Method::hmc, /*adapt=*/false) / kDraws;
    gamma += chain.state.values[model.gamma()] / kDraws;
    sigma += chain.state.values[model.deviation(0)] / kDraws;
  }
  std::printf("gamma %.2f (true %.2f), sigma %.2f (true %.2f), acceptance %.2f\n", gamma,
              kTrueGamma, sigma, kTrueSigma, acceptance);
  const bool recovered = std::abs(gamma - kTrueGamma) < .25 && std::abs(sigma - kTrueSigma) < .25;
  return recovered && acceptance > .5 ? 0 : 1;
}
