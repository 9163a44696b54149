#pragma once

#include <cmath>
#include <optional>

#include "bindings/arrays.hpp"
#include "operators/operator.hpp"

namespace hebbpca::bindings {

// A Python object with a source's methods, for the solvers to drive. Its exceptions pass through.
class PythonSource : public Source {
 public:
  explicit PythonSource(const py::object& object)
      : object_(object),
        n_(object.attr("n_features").cast<Index>()),
        cost_(object.attr("cost")().cast<Cost>()) {}

  Index n_features() const override { return n_; }
  Cost cost() const override { return cost_; }

  Matrix<double> hebbian(const Frame& frame, In<double> W, Precision precision) override {
    const py::gil_scoped_acquire held;
    return checked(object_.attr("hebbian")(frame, to_numpy(Matrix<double>(W)), precision),
                   W.cols());
  }

  Matrix<double> scatter(const Frame& frame, Precision precision) override {
    const py::gil_scoped_acquire held;
    return checked(object_.attr("scatter")(frame, precision), n_);
  }

 private:
  Matrix<double> checked(const py::object& result, Index cols) const {
    const ColumnMajor<double> array(result);
    Matrix<double> product(view_of(array, n_, cols));
    if (!std::all_of(product.data(), product.data() + product.size(),
                     [](double x) { return std::isfinite(x); }))
      throw py::value_error("A product is not finite: the data changed between passes.");
    return product;
  }

  py::object object_;
  Index n_;
  Cost cost_;
};

// Calls work(source) without the GIL, for a source from C++ or from Python.
template <class Work>
auto with_source(const py::object& object, const Frame& frame, Work work) {
  std::optional<PythonSource> adapter;
  Source& source =
      py::isinstance<Source>(object) ? object.cast<Source&>() : adapter.emplace(object);
  if (std::ssize(frame.centre) != source.n_features())
    throw py::value_error("the frame does not have the source's width");
  return without_gil([&] { return work(source); });
}

}  // namespace hebbpca::bindings
