// The matrix and the operator of kernel PCA. Each keeps the arrays that it refers to alive.
#include "bindings/rows.hpp"
#include "operators/similarity/centred_similarities.hpp"
#include "operators/similarity/point_pairs.hpp"

namespace hebbpca::bindings {
namespace {

// Converts the attributes of `Points` in decomposition/_kernel_pca/points.py, and holds them.
class HeldPoints {
 public:
  PointPairs::Terms terms(const Formula& formula, const py::object& X, const py::object& Y) {
    return {formula, span<double>(X.attr("terms")), span<double>(Y.attr("terms"))};
  }

  DensePairs::Points dense(const py::object& points, Index width) {
    const Index n_rows = std::ssize(span<double>(points.attr("terms")));
    return {view_of(held<double>(points.attr("given")), n_rows, width),
            view_of(held<double>(points.attr("shifted")), n_rows, width)};
  }

  SparsePairs::Points sparse(const py::object& points, Index width, bool by_columns) {
    const Index n_rows = std::ssize(span<double>(points.attr("terms")));
    const py::object shifted = points.attr("shifted");
    return {
        lists(points.attr("given"), n_rows, width),
        by_columns ? lists(shifted.attr("tocsc")(), width, n_rows) : lists(shifted, n_rows, width)};
  }

 private:
  template <class T>
  RowMajor<T> held(const py::object& array) {
    RowMajor<T> converted(array);
    arrays_.append(converted);
    return converted;
  }

  template <class T>
  std::span<const T> span(const py::object& array) {
    const RowMajor<T> converted = held<T>(array);
    return {converted.data(), static_cast<std::size_t>(converted.size())};
  }

  SortedLists lists(const py::object& matrix, Index n_lists, Index length) {
    const auto starts = held<std::int64_t>(matrix.attr("indptr"));
    const auto indices = held<std::int64_t>(matrix.attr("indices"));
    const auto values = held<double>(matrix.attr("data"));
    csr_matrix(n_lists, length, starts, indices, values).check_structure();
    if (!matrix.attr("has_canonical_format").cast<bool>())
      throw py::value_error("the indices must rise");
    return {span<std::int64_t>(starts), span<std::int64_t>(indices).first(starts.at(n_lists)),
            span<double>(values)};
  }

  py::list arrays_;
};

// The base classes are built in order, so the arrays are held before they are referred to.
struct HeldDensePairs : HeldPoints, DensePairs {
  HeldDensePairs(const Formula& formula, const py::object& X, const py::object& Y, Index width)
      : DensePairs(terms(formula, X, Y), dense(X, width), dense(Y, width)) {}
};

struct HeldSparsePairs : HeldPoints, SparsePairs {
  HeldSparsePairs(const Formula& formula, const py::object& X, const py::object& Y, Index width)
      : SparsePairs(terms(formula, X, Y), sparse(X, width, false), sparse(Y, width, true)) {}
};

// Tiles from a Python function of two slices. Its exceptions pass through.
class PythonSimilarities : public Similarities {
 public:
  PythonSimilarities(py::function tile_of, Index rows, Index cols, double flops)
      : Similarities(rows, cols, flops), tile_of_(std::move(tile_of)) {}

  void fill(Range rows, Range cols, View<double> tile) const override {
    const py::gil_scoped_acquire held;
    const RowMajor<double> found(
        tile_of_(py::slice(rows.first, rows.end(), 1), py::slice(cols.first, cols.end(), 1)));
    const View<const double> values = view_of(found, rows.count, cols.count);
    const py::gil_scoped_release released;
    for (Index i = 0; i < rows.count; ++i) std::copy_n(values.row(i), cols.count, tile.row(i));
  }

 private:
  py::function tile_of_;
};

}  // namespace

void bind_similarities(py::module_ module) {
  py::enum_<Formula::Function>(module, "Function")
      .value("exp", Formula::Function::exp)
      .value("power", Formula::Function::power)
      .value("tanh", Formula::Function::tanh);
  py::class_<Formula>(module, "Formula").def(py::init<Formula::Function, double, double, double>());

  py::class_<Similarities>(module, "Similarities")
      .def(py::init([](py::function tile_of, Index rows, Index cols, double flops) {
        return std::unique_ptr<Similarities>(
            new PythonSimilarities(std::move(tile_of), rows, cols, flops));
      }))
      .def("times", [](const Similarities& self, const RowMajor<double>& A, Workers& workers) {
        const View<const double> weights = view_of(A, self.n_cols);
        return to_numpy(without_gil([&] { return self.times(weights, workers); }));
      });
  module.def("between",
             [](const Formula& formula, const py::object& X, const py::object& Y, Index width,
                bool are_sparse) -> std::unique_ptr<Similarities> {
               if (are_sparse) return std::make_unique<HeldSparsePairs>(formula, X, Y, width);
               return std::make_unique<HeldDensePairs>(formula, X, Y, width);
             });

  py::class_<CentredSimilarities, Operator>(module, "Centred", py::multiple_inheritance())
      .def(py::init([](const Similarities& K, double memory, Workers& workers) {
             if (K.n_rows != K.n_cols || K.n_rows < 1) throw py::value_error("K must be square");
             return new CentredSimilarities(K, memory, workers);
           }),
           py::keep_alive<1, 2>())
      .def_readwrite("unit", &CentredSimilarities::unit)
      .def("passes_made", &CentredSimilarities::passes_made)
      .def("uncentred_times",
           [](CentredSimilarities& self, const ColumnMajor<double>& W) {
             const View<const double> weights = view_of(W, self.n_features());
             return to_numpy(without_gil([&] { return self.uncentred_times(weights); }));
           })
      .def("uncentred_matrix", [](CentredSimilarities& self) {
        return to_numpy(without_gil([&] { return self.uncentred_matrix(); }));
      });
}

}  // namespace hebbpca::bindings
