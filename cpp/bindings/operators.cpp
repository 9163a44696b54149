// Dense and sparse sources over NumPy's memory, which they keep alive and never write to.
#include <pybind11/stl.h>

#include "bindings/python_operator.hpp"
#include "operators/dense.hpp"
#include "operators/sparse.hpp"

namespace hebbpca::bindings {
namespace {

using Weights = std::optional<py::array_t<double, py::array::c_style>>;

StoredArray stored(const py::array& X) {
  if (X.ndim() < 1 || X.ndim() > 2) throw py::value_error("expected a 1-D or 2-D array");
  const bool is_row = X.ndim() == 1;
  return {static_cast<const std::byte*>(X.data()),
          is_row ? 1 : X.shape(0),
          X.shape(X.ndim() - 1),
          is_row ? X.nbytes() : X.strides(0),
          X.strides(X.ndim() - 1),
          X.dtype().kind(),
          X.itemsize(),
          !X.dtype().attr("isnative").cast<bool>()};
}

IndexArray indices(const py::array& array) {
  const bool wide = py::isinstance<py::array_t<std::int64_t, py::array::c_style>>(array);
  if (!wide && !py::isinstance<py::array_t<std::int32_t, py::array::c_style>>(array))
    throw py::value_error("indices must be contiguous int32 or int64");
  require_aligned(array);
  return {array.data(), array.size(), wide};
}

const double* weights_for(Index rows, Index cols, const Weights& weights) {
  if (rows < 1 || cols < 1) throw py::value_error("a source cannot be empty");
  if (weights && weights->size() != rows) throw py::value_error("expected one weight a row");
  if (weights) require_aligned(*weights);
  return weights ? weights->data() : nullptr;
}

CsrMatrix csr(Index rows, Index cols, const py::array& starts, const py::array& columns,
              const py::array& values) {
  return {rows, cols, indices(starts), indices(columns), stored(values)};
}

template <class T>
void project(const py::object& self, const Frame& frame, const ColumnMajor<double>& W,
             py::array_t<T, 0>& out) {
  auto& source = self.cast<LocalSource&>();
  const View<const double> weights = view_of(W, source.n_features());
  view_of(out, source.n_rows(), weights.cols());
  with_source(self, frame,
              [&, O = writable_view_of(out)](Source&) { source.project(frame, weights, O); });
}

}  // namespace

void bind_sources(py::module_& module) {
  py::class_<Source>(module, "Source")
      .def_property_readonly("n_features", &Source::n_features)
      .def("cost", &Source::cost)
      .def("hebbian",
           [](const py::object& self, const Frame& frame, const ColumnMajor<double>& W,
              Precision precision) {
             const View<const double> weights = view_of(W, std::ssize(frame.centre));
             return to_numpy(with_source(self, frame, [&](Source& source) {
               return source.hebbian(frame, weights, precision);
             }));
           })
      .def("scatter", [](const py::object& self, const Frame& frame, Precision precision) {
        return to_numpy(with_source(
            self, frame, [&](Source& source) { return source.scatter(frame, precision); }));
      });

  py::class_<LocalSource, Source>(module, "LocalSource")
      .def("moments", &LocalSource::moments, py::call_guard<py::gil_scoped_release>())
      .def("project", project<float>, py::arg(), py::arg(), py::arg().noconvert())
      .def("project", project<double>, py::arg(), py::arg(), py::arg().noconvert());

  py::class_<DenseSource, LocalSource>(module, "DenseSource")
      .def(py::init([](const py::array& X, const Weights& weights, int n_threads) {
             const StoredArray array = stored(X);
             return new DenseSource(array, weights_for(array.rows, array.cols, weights), n_threads);
           }),
           py::arg().noconvert(), py::arg().noconvert(), py::arg(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>());

  py::class_<SparseSource, LocalSource>(module, "SparseSource")
      .def(py::init([](Index rows, Index cols, const py::array& starts, const py::array& columns,
                       const py::array& values, const Weights& weights, int n_threads) {
             const CsrMatrix X = csr(rows, cols, starts, columns, values);
             const double* row_weights = weights_for(rows, cols, weights);
             return without_gil([&] { return new SparseSource(X, row_weights, n_threads); });
           }),
           py::arg(), py::arg(), py::arg().noconvert(), py::arg().noconvert(),
           py::arg().noconvert(), py::arg().noconvert(), py::arg(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>(), py::keep_alive<1, 7>());

  module.def("check_compressed", [](Index rows, Index cols, const py::array& starts,
                                    const py::array& columns, const py::array& values) {
    csr(rows, cols, starts, columns, values).check_structure();
  });
}

}  // namespace hebbpca::bindings
