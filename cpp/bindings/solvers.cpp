#include <pybind11/functional.h>
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/history.hpp"
#include "bindings/python_operator.hpp"
#include "solvers/solve.hpp"

namespace hebbpca::bindings {
namespace {

using Init = std::optional<ColumnMajor<double>>;

Request with_init(Request request, const Init& init, Index n) {
  if (init) request.init = view_of(*init, n);
  if (request.count < 1 || request.count > n || request.init.cols() > request.count)
    throw py::value_error("the count of components is out of range");
  for (const Vector* entries : {&request.diagonal, &request.spreads, &request.resolution})
    if (!entries->empty() && std::ssize(*entries) != n)
      throw py::value_error("the diagonal does not have the operator's width");
  return request;
}

// The keys are the fields of `Report` in _pca/report.py.
py::dict dict_of(Report report) {
  using py::literals::operator""_a;
  return py::dict("solver"_a = report.solver, "vectors"_a = to_numpy(std::move(report.vectors)),
                  "values"_a = to_numpy(report.values), "residuals"_a = to_numpy(report.residuals),
                  "unexplained"_a = report.unexplained,
                  "is_unexplained_rough"_a = report.is_unexplained_rough,
                  "limiting_column"_a = report.limiting_column, "converged"_a = report.converged,
                  "iterations"_a = report.iterations, "passes"_a = report.passes,
                  "history"_a = history_arrays(report.history, std::ssize(report.values)));
}

void bind_vector(py::class_<Request>& request, const char* name, Vector Request::* member) {
  request.def_property(
      name, [member](const Request& self) { return to_numpy(self.*member); },
      [member](Request& self, const RowMajor<double>& values) {
        self.*member = vector_of(values);
      });
}

py::dict solve_operator(const py::object& data, Solver solver, const Request& wanted,
                        const Init& init, Workers& workers) {
  const Request request = with_init(wanted, init, data.attr("n_features").cast<Index>());
  return dict_of(with_operator(
      data, workers, [&](Operator& rows) { return solve(rows, solver, request, workers); }));
}

py::dict solve_stored(const ColumnMajor<double>& scatter, const Request& wanted, Workers& workers) {
  const View<const double> S = view_of(scatter, scatter.shape(0), scatter.shape(0));
  const Request request = with_init(wanted, {}, S.rows());
  return dict_of(without_gil([&] { return solve_scatter(S, request, workers); }));
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::native_enum<Solver>(module, "Solver", "enum.Enum")
      .value("auto", Solver::automatic)
      .value("hebb", Solver::hebb)
      .value("oja", Solver::oja)
      .value("sanger", Solver::sanger)
      .value("lanczos", Solver::lanczos)
      .value("exact", Solver::exact)
      .finalize();
  py::native_enum<Step>(module, "Step", "enum.Enum")
      .value("adaptive", Step::adaptive)
      .value("normalized", Step::normalized)
      .value("plain", Step::plain)
      .finalize();

  py::class_<Request> request(module, "Request");
  bind_vector(request, "diagonal", &Request::diagonal);
  bind_vector(request, "spreads", &Request::spreads);
  bind_vector(request, "resolution", &Request::resolution);
  request.def(py::init())
      .def("force_plan",
           [](Request& self, int bits, bool may_drift) {
             self.forced = ForcedPlan{static_cast<Precision>(bits), may_drift};
           })
      .def_readwrite("count", &Request::count)
      .def_readwrite("share", &Request::share)
      .def_readwrite("trace", &Request::trace)
      .def_readwrite("is_trace_known", &Request::is_trace_known)
      .def_readwrite("is_definite", &Request::is_definite)
      .def_readwrite("roundoff", &Request::roundoff)
      .def_readwrite("harmful_share", &Request::harmful_share)
      .def_readwrite("rank", &Request::rank)
      .def_readwrite("tol", &Request::tol)
      .def_readwrite("max_iter", &Request::max_iter)
      .def_readwrite("fixed_iterations", &Request::fixed_iterations)
      .def_readwrite("step", &Request::step)
      .def_readwrite("learning_rate", &Request::learning_rate)
      .def_readwrite("memory", &Request::memory)
      .def_readwrite("seed", &Request::seed)
      .def_readwrite("progress", &Request::progress);

  module.def("solve", solve_operator);
  module.def("solve_matrix", solve_stored);
  module.def("zero_level", zero_level);
}

}  // namespace hebbpca::bindings
