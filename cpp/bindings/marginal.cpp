#include "bindings/arrays.hpp"
#include "marginal/mode.hpp"
#include "marginal/respondents.hpp"

namespace lsirm {
namespace {

// Returns the arrays of RespondentResults. Those not asked for are empty. Without seeds, each
// respondent's nodes follow from the answers, so that batching cannot change a result.
py::tuple integrate(const Problem& problem, const Array<double>& table,
                    const std::optional<Array<std::uint64_t>>& given_seeds, int effective, int most,
                    bool for_scores, const Team& team) {
  const py::ssize_t count = table.shape(0), slots = problem.model.size();
  const py::ssize_t respondents = problem.layout.respondents, width = problem.model.scores();
  require_size(table.size(), count * slots);
  if (given_seeds) require_size(given_seeds->size(), respondents);
  const std::uint64_t* seeds =
      given_seeds ? given_seeds->data() : problem.layout.fingerprints.data();
  std::vector<Vector> draws;
  for (py::ssize_t k = 0; k < count; ++k)
    draws.push_back(Eigen::Map<const Vector>(table.data(k), slots));
  const py::ssize_t scored = for_scores ? respondents : 0;
  Array<double> log_likelihood({count, respondents - scored}),
      moments({py::ssize_t{kMoments}, scored, width});
  Array<float> plausible({count, scored, width});
  RespondentResults results;
  if (for_scores)
    results.moments = moments.mutable_data(), results.plausible = plausible.mutable_data();
  else
    results.log_likelihood = log_likelihood.mutable_data();
  {
    py::gil_scoped_release release;
    integrate_respondents(problem, draws, seeds, {effective, most}, team, results);
  }
  return py::make_tuple(log_likelihood, moments, plausible);
}

Array<double> approximate_draws(ModeSearch& search, int count, int nodes, std::uint64_t seed) {
  Matrix draws;
  {
    py::gil_scoped_release release;
    draws = search.approximate_draws(count, nodes, seed);
  }
  return Array<double>({draws.cols(), draws.rows()}, draws.data());
}

}  // namespace

void bind_marginal(py::module_& module) {
  module.def("integrate", integrate);
  py::class_<ModeSearch>(module, "ModeSearch", py::module_local())
      .def(py::init([](std::shared_ptr<Problem> problem, const Array<double>& start, Team team) {
        return std::make_unique<ModeSearch>(problem, to_vector(start, problem->model.size()), team);
      }))
      .def("climb", &ModeSearch::climb, WithoutGil())
      .def(
          "log_density",
          [](ModeSearch& search, int effective, int most) {
            return search.log_density({effective, most});
          },
          WithoutGil())
      .def("approximate_draws", approximate_draws)
      .def_property_readonly("values",
                             [](const ModeSearch& search) { return to_array(search.values()); })
      .def_property_readonly("has_dense_information", &ModeSearch::has_dense_information);
}

}  // namespace lsirm
