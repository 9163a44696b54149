// Python objects as operators, for the solvers to drive. Their exceptions pass through.
#pragma once

#include "bindings/arrays.hpp"
#include "operators/operator.hpp"
#include "platform/workers.hpp"

namespace hebbpca::bindings {

// An adapter for the protocol `Operator` of _rows/base.py.
std::unique_ptr<Operator> python_operator(const py::object& object, const Workers& workers);

// An operator from C++ or from Python, kept alive. Make and destroy it with the GIL held.
class HeldOperator {
 public:
  HeldOperator(const py::object& object, const Workers& workers)
      : object_(object),
        adapter_(py::isinstance<Operator>(object) ? nullptr : python_operator(object, workers)),
        held_(adapter_ ? *adapter_ : object.cast<Operator&>()) {}

  Operator& get() const { return held_; }

 private:
  py::object object_;
  std::unique_ptr<Operator> adapter_;
  Operator& held_;
};

// Calls work(operator) without the GIL.
template <class Work>
auto with_operator(const py::object& object, const Workers& workers, Work work) {
  const HeldOperator data(object, workers);
  return without_gil([&] { return work(data.get()); });
}

}  // namespace hebbpca::bindings
