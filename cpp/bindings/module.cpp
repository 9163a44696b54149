// hebbpca._core: each topic's file adds its own names.
#include "bindings/arrays.hpp"
#include "linalg/blas_check.hpp"
#include "platform/isa.hpp"
#include "platform/loop_times.hpp"

namespace py = pybind11;

namespace hebbpca::bindings {

void install_ways_out();
void bind_rules(py::module_& module);
void bind_statistics(py::module_& module);
void bind_rows(py::module_& module);
void bind_counts(py::module_& module);
void bind_operators(py::module_& module);
void bind_projection(py::module_& module);
void bind_solvers(py::module_& module);
void bind_gaps(py::module_& module);
void bind_analysis(py::module_& module);
void bind_stream_moments(py::module_& module);
void bind_streams(py::module_& module);
void bind_calls(const py::module_& module);
void bind_network(py::module_ module);
void bind_similarities(py::module_ module);

}  // namespace hebbpca::bindings

PYBIND11_MODULE(_core, module) {
  using namespace hebbpca;
  require_concurrent_blas();
  map_first_blas_buffer();
  bindings::install_ways_out();

  py::enum_<Isa>(module, "Isa")
      .value("portable", Isa::portable)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512);
  module.def("best_isa", best_isa);
  module.def("limit_isa", limit_isa);
  module.def("active_isa_multiplies_pairs", active_isa_multiplies_pairs);
  module.def("workers", [](int n_threads) {
    return py::capsule(new Workers(n_threads),
                       [](void* held) { delete static_cast<Workers*>(held); });
  });
  module.def("time_loops", [](const py::function& work) {
    LoopTimes times;
    loop_times = &times;
    const std::unique_ptr<LoopTimes, void (*)(LoopTimes*)> ending(
        &times, [](LoopTimes*) { loop_times = nullptr; });
    work();
    return py::make_tuple(times.work, times.with_cores);
  });

  bindings::bind_rules(module);
  bindings::bind_statistics(module);
  bindings::bind_rows(module);
  bindings::bind_counts(module);
  bindings::bind_operators(module);
  bindings::bind_projection(module);
  bindings::bind_solvers(module);
  bindings::bind_gaps(module);
  bindings::bind_analysis(module);
  bindings::bind_stream_moments(module);
  bindings::bind_streams(module);
  bindings::bind_calls(module.def_submodule("calls"));
  bindings::bind_network(module.def_submodule("network"));
  bindings::bind_similarities(module.def_submodule("similarity"));
}
