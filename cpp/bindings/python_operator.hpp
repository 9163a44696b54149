// Python objects as operators, for the solvers to drive. Their exceptions pass through.
#pragma once

#include "bindings/arrays.hpp"
#include "operators/operator.hpp"

namespace hebbpca::bindings {

// An adapter for the protocol `Operator` of _rows/base.py. Make and destroy it with the GIL held.
std::unique_ptr<Operator> python_operator(const py::object& object);

// Calls work(operator) without the GIL, for an operator from C++ or from Python.
template <class Work>
auto with_operator(const py::object& object, Work work) {
  const std::unique_ptr<Operator> adapter =
      py::isinstance<Operator>(object) ? nullptr : python_operator(object);
  Operator& data = adapter ? *adapter : object.cast<Operator&>();
  return without_gil([&] { return work(data); });
}

}  // namespace hebbpca::bindings
