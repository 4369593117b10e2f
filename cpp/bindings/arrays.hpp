// NumPy arrays as the bindings take and return them.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "model/model.hpp"

namespace lsirm {

namespace py = pybind11;

template <class Number>
using Array = py::array_t<Number, py::array::c_style | py::array::forcecast>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

inline void require_size(py::ssize_t size, py::ssize_t expected) {
  if (size != expected) throw std::invalid_argument("an array has the wrong size");
}

inline Vector to_vector(const Array<double>& array, py::ssize_t size) {
  require_size(array.size(), size);
  return Eigen::Map<const Vector>(array.data(), size);
}

inline Array<double> to_array(const Vector& vector) {
  return Array<double>(vector.size(), vector.data());
}

// Each binds one part of the core. Types are module-local, so builds can be loaded side by side.
void bind_problem(py::module_& module);
void bind_chain(py::module_& module);
void bind_marginal(py::module_& module);

}  // namespace lsirm
