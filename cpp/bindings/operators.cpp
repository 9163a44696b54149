// The core's operators. Each keeps its rows and their weights alive.
#include "bindings/python_operator.hpp"
#include "bindings/rows.hpp"
#include "operators/composed.hpp"
#include "operators/dense.hpp"
#include "operators/sparse.hpp"

namespace hebbpca::bindings {
namespace {

using Columns = const ColumnMajor<double>&;

template <class T>
void project(LocalOperator& self, Columns W, py::array_t<T, 0>& out) {
  const View<const double> weights = view_of(W, self.n_features());
  view_of(out, self.n_rows(), weights.cols());
  without_gil([&, O = writable_view_of(out)] { self.project(weights, O); });
}

// The base classes are built in order, so the inner operator exists before it is composed.
struct HeldLessLowRank : HeldOperator, LessLowRank {
  HeldLessLowRank(const py::object& whole, Columns L, Columns M, const Workers& workers)
      : HeldOperator(whole, workers),
        LessLowRank(get(), Matrix<double>(view_of(L, get().n_features())),
                    view_of(M, L.shape(1), L.shape(1)), workers) {}
};

}  // namespace

void bind_operators(py::module_& module) {
  py::class_<Operator>(module, "Operator")
      .def_property_readonly("n_features", &Operator::n_features)
      .def("capabilities", &Operator::capabilities)
      .def("hebbian", [](Operator& self, Columns W, Precision precision) {
        const View<const double> weights = view_of(W, self.n_features());
        return to_numpy(without_gil([&] { return self.hebbian(weights, precision); }));
      });

  py::class_<HeldLessLowRank, Operator>(module, "LessLowRank", py::multiple_inheritance())
      .def(py::init<const py::object&, Columns, Columns, Workers&>());

  py::class_<LocalOperator, Operator>(module, "LocalOperator")
      .def("expect_disk", &LocalOperator::expect_disk)
      .def("scatter",
           [](LocalOperator& self, Precision precision) {
             return to_numpy(without_gil([&] { return self.scatter(precision); }));
           })
      .def("gram",
           [](LocalOperator& self, Precision precision) {
             return to_numpy(without_gil([&] { return self.gram(precision); }));
           })
      .def("combine",
           [](LocalOperator& self, Columns O) {
             const View<const double> outputs = view_of(O, self.n_rows());
             return to_numpy(without_gil([&] { return self.combine(outputs); }));
           })
      .def("read",
           [](const LocalOperator& self) -> py::object {
             auto transposed = Matrix<double>::uninitialized(self.n_features(), self.n_rows());
             without_gil([&] { self.read(0, 0, transposed.t()); });
             return to_numpy(std::move(transposed)).attr("T");
           })
      .def("project", project<float>, py::arg(), py::arg().noconvert())
      .def("project", project<double>, py::arg(), py::arg().noconvert());

  py::class_<DenseOperator, LocalOperator>(module, "DenseOperator")
      .def(py::init([](const std::shared_ptr<DenseRows>& rows, const Weights& weights,
                       const Frame& frame, Workers& workers) {
             return new DenseOperator(rows, weights_for(rows->layout.rows, weights),
                                      checked(frame, rows->layout.cols), workers);
           }),
           py::arg().none(false), py::arg().noconvert(), py::arg(), py::arg(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>());

  py::class_<SparseOperator, LocalOperator>(module, "SparseOperator")
      .def(py::init(
               [](const std::shared_ptr<SparseRows>& rows, const Frame& frame, Workers& workers) {
                 return new SparseOperator(rows, checked(frame, rows->X.cols), workers);
               }),
           py::arg().none(false), py::arg(), py::arg(), py::keep_alive<1, 2>());
}

}  // namespace hebbpca::bindings
