// The core's operators. Each keeps its rows and their weights alive.
#include "bindings/rows.hpp"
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

}  // namespace

void bind_operators(py::module_& module) {
  py::class_<Operator>(module, "Operator")
      .def_property_readonly("n_features", &Operator::n_features)
      .def("capabilities", &Operator::capabilities)
      .def("hebbian",
           [](Operator& self, Columns W, Precision precision) {
             const View<const double> weights = view_of(W, self.n_features());
             return to_numpy(without_gil([&] { return self.hebbian(weights, precision); }));
           })
      .def("scatter", [](Operator& self, Precision precision) {
        return to_numpy(without_gil([&] { return self.scatter(precision); }));
      });

  py::class_<LocalOperator, Operator>(module, "LocalOperator")
      .def("expect_disk", &LocalOperator::expect_disk)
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
