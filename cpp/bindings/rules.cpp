// The perceptron and the three rules, in each precision: Sanger32, Sanger64 and so on.
#include <string>

#include "bindings/history.hpp"
#include "solvers/classroom.hpp"

namespace hebbpca::bindings {
namespace {

template <class T>
View<const T> samples(const RowMajor<T>& X, const Perceptron<T>& perceptron) {
  return view_of(X, view_of(X).rows(), perceptron.weights.rows());
}

template <class Class, class Base, class T>
auto bind_class(py::module_& module, const std::string& name) {
  return py::class_<Class, Base>(module, name.c_str()).def(py::init([](const ColumnMajor<T>& W) {
    return new Class(view_of(W));
  }));
}

template <class T>
void bind_precision(py::module_& module, const std::string& bits) {
  using Samples = const RowMajor<T>&;
  py::class_<Perceptron<T>>(module, ("Perceptron" + bits).c_str())
      .def(py::init([](const ColumnMajor<T>& W) { return new Perceptron<T>(view_of(W)); }))
      .def("weights", [](const Perceptron<T>& self) { return to_numpy(self.weights.clone()); })
      .def("forward", [](const Perceptron<T>& self, Samples X) {
        return to_numpy(without_gil([&, rows = samples(X, self)] { return self.forward(rows); }));
      });

  py::class_<Rule<T>, Perceptron<T>>(module, ("Rule" + bits).c_str())
      .def("gradient",
           [](const Rule<T>& self, Samples X) {
             return to_numpy(
                 without_gil([&, rows = samples(X, self)] { return self.gradient(rows); }));
           })
      .def("rayleigh_quotients",
           [](const Rule<T>& self, Samples X) {
             return to_numpy(without_gil(
                 [&, rows = samples(X, self)] { return rayleigh_quotients(self, rows); }));
           })
      .def("update",
           [](Rule<T>& self, Samples X, double rate, Step step) {
             without_gil([&, rows = samples(X, self)] { self.update(rows, rate, step); });
           })
      .def("train", [](Rule<T>& self, Samples X, Index n_steps, double rate, Step step,
                       Index batch_size, const RowMajor<Index>& recorded) {
        const Lesson lesson{
            n_steps, rate, step, batch_size, {recorded.data(), recorded.data() + recorded.size()}};
        Training<T> training =
            without_gil([&, rows = samples(X, self)] { return train(self, rows, lesson); });
        return py::make_tuple(history_arrays(training.estimates, self.weights.cols()),
                              to_numpy(std::move(training.weights)));
      });

  bind_class<Hebb<T>, Rule<T>, T>(module, "Hebb" + bits);
  bind_class<Oja<T>, Rule<T>, T>(module, "Oja" + bits);
  bind_class<Sanger<T>, Rule<T>, T>(module, "Sanger" + bits);
}

}  // namespace

void bind_rules(py::module_& module) {
  bind_precision<float>(module, "32");
  bind_precision<double>(module, "64");
}

}  // namespace hebbpca::bindings
