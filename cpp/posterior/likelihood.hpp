// The likelihood of all responses, given every parameter. One object serves one chain.
#pragma once

#include <functional>

#include "kernel/kernel.hpp"
#include "posterior/problem.hpp"
#include "support/team.hpp"

namespace lsirm {

// `values` as the kernel reads them.
struct KernelInput {
  KernelInput(const Problem& problem, const Vector& values)
      : rows(kernel_rows(problem.model, values)),
        coefficients(problem.population.coefficients(values)) {}
  std::vector<float> rows, coefficients;
};

class Likelihood {
 public:
  // Receives the gradient of the scores from `first` up to `end`, and may then change them.
  using ScoreGradient = std::function<void(std::size_t first, std::size_t end, const Lanes*)>;

  Likelihood(const Problem& problem, const Team& team);

  double value(const Vector& values, const Scores& scores);
  const std::vector<LaneTotals>& by_respondent(const Vector& values, const Scores& scores);
  Vector by_item(const Vector& values, const Scores& scores);

  // Returns the gradient of `values`. `softening` is a radius on the map; see Kernel::soften.
  Vector gradient(Mode mode, const Vector& values, const Scores& scores,
                  const ScoreGradient& receive, double softening = 0);

 private:
  struct Workspace {
    Kernel kernel;
    std::vector<Lanes> features, by_feature, by_score, panel, by_coefficient;
  };

  // Calls work(chunk, workspace, sums), with the chunk's features ready.
  template <class Work>
  void for_each_chunk(const KernelInput& input, const Scores& scores, const Work& work);
  // Calls work(run, offset of its features, sums), and adds each panel up into `totals`.
  template <class Work>
  void for_each_run(const Layout::Chunk& chunk, Workspace& space, float* totals, const Work& work);
  Vector sum_chunks() const;

  const Problem& problem_;
  Team team_;
  std::vector<Workspace> workspaces_;
  std::vector<std::vector<float>> chunk_sums_;
  std::vector<LaneTotals> by_respondent_;
};

}  // namespace lsirm
