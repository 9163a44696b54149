// hebbpca._core: each topic's file adds its own names.
#include <pybind11/pybind11.h>

#include "linalg/isa.hpp"
#include "linalg/workers.hpp"

namespace py = pybind11;

namespace hebbpca::bindings {

void bind_network(py::module_ module);

}  // namespace hebbpca::bindings

PYBIND11_MODULE(_core, module) {
  using namespace hebbpca;
  set_interrupt_check([] {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });

  py::enum_<Isa>(module, "Isa")
      .value("portable", Isa::portable)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512);
  module.def("best_isa", best_isa);
  module.def("limit_isa", limit_isa);

  bindings::bind_network(module.def_submodule("network"));
}
