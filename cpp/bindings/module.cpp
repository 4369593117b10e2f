#include "bindings/arrays.hpp"
#include "diagnostics/convergence.hpp"
#include "support/lanes.hpp"
#include "support/team.hpp"

namespace lsirm {
namespace {

// What this processor and its operating system can run, slowest first.
std::vector<std::string> runnable_kernels() {
#if defined(__aarch64__) || defined(_M_ARM64)
  return {"neon"};
#else
  std::vector<std::string> names{"baseline"};
#if defined(__x86_64__) && defined(__GNUC__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    names.push_back("avx512");
#endif
  return names;
#endif
}

Array<double> convergence(const Array<double>& draws) {
  const py::ssize_t count = draws.shape(0), chains = draws.shape(1), length = draws.shape(2);
  Array<double> result({py::ssize_t{2}, count});
  double* target = result.mutable_data();
  {
    py::gil_scoped_release release;
    ConvergenceCheck check(static_cast<int>(chains), static_cast<int>(length));
    for (py::ssize_t k = 0; k < count; ++k) {
      const auto [ess, rhat] = check(draws.data() + k * chains * length);
      target[k] = ess, target[count + k] = rhat;
    }
  }
  return result;
}

void bind(py::module_& module) {
  module.attr("lanes") = kLanes;
  module.attr("compiler") = LSIRM_COMPILER;
  module.attr("instructions") = Eigen::SimdInstructionSetsInUse();
  module.def("runnable_kernels", runnable_kernels);
#ifdef _OPENMP
  module.def("openmp_threads", [] { return omp_get_max_threads(); });
#else
  module.def("openmp_threads", [] { return 0; });
#endif
  module.def("convergence", convergence);

  py::register_local_exception<Stopped>(module, "Stopped");
  py::class_<Team>(module, "Team", py::module_local())
      .def(py::init())
      .def("with_threads",
           [](const Team& team, int threads) { return Team{std::max(threads, 1), team.stop}; })
      .def("stop", [](const Team& team) { *team.stop = true; });
  bind_problem(module);
  bind_chain(module);
  bind_marginal(module);
}

}  // namespace
}  // namespace lsirm

// One more macro, so that the name expands before pybind11 pastes it.
#define LSIRM_DEFINE_MODULE(name) \
  PYBIND11_MODULE(name, module) { lsirm::bind(module); }
LSIRM_DEFINE_MODULE(LSIRM_MODULE)
