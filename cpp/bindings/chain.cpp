#include "samplers/chain.hpp"

#include "bindings/arrays.hpp"

namespace lsirm {
namespace {

// Returns values (draws x slots), respondents (draws x respondents x scores) if they are wanted,
// and for each draw the log likelihood and the mean acceptance.
py::tuple advance(Chain& chain, bool metropolis, bool adapt, py::ssize_t draws, int thin,
                  bool with_respondents) {
  const Problem& problem = *chain.problem;
  const py::ssize_t slots = problem.model.size(), width = problem.model.scores();
  const py::ssize_t count = with_respondents ? problem.layout.respondents : 0;
  Array<double> values({draws, slots}), statistics({draws, py::ssize_t{2}});
  Array<float> respondents({draws, count, width});
  double *value = values.mutable_data(), *statistic = statistics.mutable_data();
  float* respondent = respondents.mutable_data();
  {
    py::gil_scoped_release release;
    for (py::ssize_t draw = 0; draw < draws; ++draw) {
      double acceptance = 0;
      for (int k = 0; k < thin; ++k)
        acceptance += chain.advance(metropolis ? Method::metropolis : Method::hmc, adapt) / thin;
      const State& state = chain.state;
      std::copy_n(state.values.data(), slots, value + draw * slots);
      *statistic++ = state.log_likelihood, *statistic++ = acceptance;
      if (with_respondents)
        problem.write_respondents(state.values, state.scores, respondent + draw * count * width);
    }
  }
  return py::make_tuple(values, respondents, statistics);
}

// Lanes become rows of a table, which a build with another vector width can read too.
void bind_scores(py::class_<Chain>& chain_class, const char* name, Scores& (*member)(Chain&)) {
  chain_class.def_property(
      name,
      [member](Chain& chain) {
        const py::ssize_t width = chain.problem->model.scores();
        const py::ssize_t rows = py::ssize_t{chain.problem->layout.blocks()} * kLanes;
        Array<float> table({rows, width});
        float* cell = table.mutable_data();
        for (py::ssize_t row = 0; row < rows; ++row)
          for (py::ssize_t k = 0; k < width; ++k)
            *cell++ = member(chain)[row / kLanes * width + k][static_cast<int>(row % kLanes)];
        return table;
      },
      [member](Chain& chain, const Array<float>& table) {
        const py::ssize_t width = chain.problem->model.scores();
        const py::ssize_t rows = py::ssize_t{chain.problem->layout.blocks()} * kLanes;
        require_size(table.shape(1), width);
        const float* cell = table.data();
        for (py::ssize_t row = 0; row < std::min(rows, table.shape(0)); ++row)
          for (py::ssize_t k = 0; k < width; ++k)
            member(chain)[row / kLanes * width + k][static_cast<int>(row % kLanes)] = *cell++;
      });
}

void bind_vector(py::class_<Chain>& chain_class, const char* name, Vector& (*member)(Chain&)) {
  chain_class.def_property(
      name, [member](Chain& chain) { return to_array(member(chain)); },
      [member](Chain& chain, const Array<double>& array) {
        member(chain) = to_vector(array, member(chain).size());
      });
}

void bind_number(py::class_<Chain>& chain_class, const char* name, double& (*member)(Chain&)) {
  chain_class.def_property(
      name, [member](Chain& chain) { return member(chain); },
      [member](Chain& chain, double value) { member(chain) = value; });
}

}  // namespace

void bind_chain(py::module_& module) {
  py::class_<Chain> type(module, "Chain", py::module_local());
  type.def(py::init<std::shared_ptr<Problem>, std::uint64_t, Team>())
      .def("start",
           [](Chain& chain, const Array<double>& values, bool scatter) {
             const Vector start = to_vector(values, chain.problem->model.size());
             py::gil_scoped_release release;
             scatter ? chain.scatter(start) : chain.place(start);
           })
      .def("burn_in", &Chain::burn_in, WithoutGil())
      .def("advance", advance)
      .def_property(
          "random", [](const Chain& chain) { return chain.state.random.state; },
          [](Chain& chain, std::array<std::uint64_t, 4> state) {
            chain.state.random.state = state;
          });
  bind_number(type, "log_likelihood", [](Chain& c) -> double& { return c.state.log_likelihood; });
  bind_number(type, "step", [](Chain& c) -> double& { return c.hamiltonian.step; });
  bind_number(type, "gradients", [](Chain& c) -> double& { return c.hamiltonian.gradients; });
  bind_vector(type, "values", [](Chain& c) -> Vector& { return c.state.values; });
  bind_vector(type, "point_scales",
              [](Chain& c) -> Vector& { return c.hamiltonian.mass.of_point; });
  bind_vector(type, "point_momentum",
              [](Chain& c) -> Vector& { return c.hamiltonian.momentum.of_point; });
  bind_vector(type, "item_blocks",
              [](Chain& c) -> Vector& { return c.hamiltonian.item_blocks.factors; });
  bind_vector(type, "proposal_sizes", [](Chain& c) -> Vector& { return c.metropolis.sizes; });
  bind_vector(type, "proposal_adapts", [](Chain& c) -> Vector& { return c.metropolis.adapts; });
  bind_vector(type, "accepted", [](Chain& c) -> Vector& { return c.metropolis.accepted; });
  bind_scores(type, "scores", [](Chain& c) -> Scores& { return c.state.scores; });
  bind_scores(type, "score_momentum",
              [](Chain& c) -> Scores& { return c.hamiltonian.momentum.of_scores; });
  bind_scores(type, "score_scales",
              [](Chain& c) -> Scores& { return c.hamiltonian.mass.of_scores; });
}

}  // namespace lsirm
