#include <pybind11/stl.h>

#include "bindings/python_operator.hpp"
#include "streaming/covariance.hpp"
#include "streaming/findings.hpp"
#include "streaming/host_factor.hpp"
#include "streaming/signs.hpp"

namespace hebbpca::bindings {
namespace {

using Columns = const ColumnMajor<double>&;
using Values = const RowMajor<double>&;

View<const double> square_of(Columns S, Index n) { return view_of(S, n, n); }

py::array array_copy(In<double> view) { return to_numpy(Matrix<double>(view)); }

// A result of Python's, which must have this shape.
Matrix<double> returned_matrix(const py::object& result, Index rows, Index cols) {
  return Matrix<double>(view_of(ColumnMajor<double>(result), rows, cols));
}

// An adapter for `DeviceSketch` of _streaming/on_device.py. It is used with the GIL held.
class PythonSketch : public Sketch {
 public:
  explicit PythonSketch(py::object object) : object_(std::move(object)) {}

  Matrix<double> multiply(Index n_columns, Precision precision) override {
    width_ = n_columns;
    return returned_matrix(object_.attr("multiply")(n_columns, precision), width_, width_);
  }
  void recombine(In<double> C) override {
    width_ = C.cols();
    object_.attr("recombine")(array_copy(C));
  }
  Matrix<double> gram() override { return returned_matrix(object_.attr("gram")(), width_, width_); }

 private:
  py::object object_;
  Index width_ = 0;
};

void check_widths(const BlockRequest& request, Index known) {
  const auto [n, k, width] = std::tuple(request.n_features, request.count, request.width);
  if (k < 1 || k > width || known > width || width > n)
    throw py::value_error("the widths disagree");
}

void check_wanted(const Request& request, Index n) {
  if (request.count < 1 || request.count > n || std::ssize(request.diagonal) != n)
    throw py::value_error("the request does not suit the summary");
}

py::tuple tuple_of(Findings found) {
  return py::make_tuple(to_numpy(found.values), to_numpy(std::move(found.vectors)),
                        found.unexplained, found.shortfall, found.may_miss_components,
                        found.blurring_column);
}

void bind_covariance(py::module_& module) {
  module.def("scatter_update", [](Operator& batch, Columns scatter, Workers& workers) {
    return to_numpy(without_gil([&, S = square_of(scatter, batch.n_features())] {
      return add_scatters(workers, S, batch.scatter(Precision::float64));
    }));
  });

  module.def("rescale_scatter", [](Columns scatter, Values factors, Workers& workers) {
    const View<const double> S = square_of(scatter, factors.size());
    return to_numpy(
        without_gil([&, f = vector_of(factors)] { return rescale_scatter(workers, S, f); }));
  });

  module.def("join_scatters", [](Columns A, Columns B, Values z) {
    return to_numpy(join_scatters(square_of(A, z.size()), square_of(B, z.size()), vector_of(z)));
  });

  module.def("follow_eigenvectors", [](const py::function& times_scatter, Columns earlier,
                                       Index count, std::uint64_t seed, Workers& workers) {
    const View<const double> V = view_of(earlier);
    if (count < 1 || count > V.rows()) throw py::value_error("the count is out of range");
    const auto product = [&](In<double> W) {
      const py::gil_scoped_acquire held;
      return returned_matrix(times_scatter(array_copy(W)), W.rows(), W.cols());
    };
    Random random(seed);
    return to_numpy(
        without_gil([&] { return follow_eigenvectors(workers, product, V, count, random); }));
  });

  module.def("scatter_findings", [](Columns scatter, const Request& request, Workers& workers) {
    const View<const double> S = square_of(scatter, std::ssize(request.diagonal));
    check_wanted(request, S.rows());
    return tuple_of(without_gil([&] { return scatter_findings(S, request, workers); }));
  });
}

void bind_factor(py::module_& module) {
  py::class_<BlockRequest>(module, "BlockRequest")
      .def(py::init<Index, Index, Index, double, double, bool>());

  module.def("block_update", [](const py::object& batch, Columns factor, Values diagonal,
                                const BlockRequest& request, std::uint64_t seed, Workers& workers) {
    const View<const double> F = view_of(factor, batch.attr("n_features").cast<Index>());
    if (F.rows() != request.n_features || F.rows() != diagonal.size())
      throw py::value_error("the widths disagree");
    check_widths(request, F.cols());
    Factor found = with_operator(batch, [&, sizes = vector_of(diagonal)](Operator& rows) {
      Random random(seed);
      return block_update(workers, rows, F, sizes, request, random);
    });
    return py::make_tuple(to_numpy(std::move(found.F)), found.discarded);
  });

  module.def("update_sketch", [](py::object object, Values values, const BlockRequest& request) {
    check_widths(request, values.size());
    PythonSketch sketch(std::move(object));
    const Truncation kept = update_factor(sketch, vector_of(values), request);
    return py::make_tuple(to_numpy(kept.values), kept.discarded);
  });

  module.def("leading_rotation", [](Columns gram) {
    const View<const double> G = square_of(gram, view_of(gram).rows());
    auto [U, kept] = leading_rotation(Matrix<double>(G), G.cols(), 0);
    return py::make_tuple(to_numpy(std::move(U)), to_numpy(kept.values));
  });

  module.def("count_giants", [](Values diagonal, std::size_t width) {
    return GiantColumns(vector_of(diagonal), width).count();
  });

  module.def("factor_values", [](Columns F) { return to_numpy(factor_values(view_of(F))); });

  module.def(
      "compress_factor", [](Columns factor, Values diagonal, std::size_t width, Workers& workers) {
        const View<const double> B = view_of(factor, diagonal.size());
        Factor found = without_gil(
            [&, sizes = vector_of(diagonal)] { return compress_factor(workers, B, sizes, width); });
        return py::make_tuple(to_numpy(std::move(found.F)), found.discarded);
      });

  module.def("rescale_factor", [](Columns factor, Values factors, Values diagonal,
                                  std::size_t width, Workers& workers) {
    const View<const double> F = view_of(factor, diagonal.size());
    const Vector f = vector_of(factors), sizes = vector_of(diagonal);
    if (f.empty() || f.size() != sizes.size()) throw py::value_error("the widths disagree");
    return to_numpy(without_gil([&] { return rescale_factor(workers, F, f, sizes, width); }));
  });

  module.def("factor_findings", [](Columns factor, std::size_t width, double discarded,
                                   const Request& request, Workers& workers) {
    const View<const double> F = view_of(factor);
    check_wanted(request, F.rows());
    return tuple_of(
        without_gil([&] { return factor_findings(workers, F, width, discarded, request); }));
  });
}

void bind_neurons(py::module_& module) {
  module.def("sanger_update", [](LocalOperator& rows, Columns W, Values energies, Values scatters,
                                 Index rows_before, std::uint64_t seed, Workers& workers) {
    if (scatters.size() != energies.size()) throw py::value_error("the sizes disagree");
    const Neurons state{Matrix<double>(view_of(W, rows.n_features(), energies.size())),
                        vector_of(energies), vector_of(scatters)};
    Random random(seed);
    Neurons next =
        without_gil([&] { return sanger_update(workers, rows, state, rows_before, random); });
    return py::make_tuple(to_numpy(std::move(next.W)), to_numpy(next.energies),
                          to_numpy(next.scatters));
  });

  module.def("neuron_findings", [](Columns W, Values scatters, const Request& request) {
    if (scatters.size() == 0) throw py::value_error("there are no neurons");
    const View<const double> weights = view_of(W, std::ssize(request.diagonal), scatters.size());
    return tuple_of(neuron_findings(weights, vector_of(scatters), request));
  });
}

void bind_vectors(py::module_& module) {
  module.def("inner_products", [](Columns left, Columns right, Workers& workers) {
    const View<const double> V = view_of(left), W = view_of(right, V.rows());
    return to_numpy(without_gil([&] { return inner_products(workers, V, W); }));
  });

  module.def("normalized", [](Columns vectors) {
    Matrix<double> W(view_of(vectors));
    normalize_columns(W);
    return to_numpy(std::move(W));
  });

  module.def("orthonormalized", [](Columns vectors, std::uint64_t seed, Workers& workers) {
    Matrix<double> W(view_of(vectors));
    Random random(seed);
    without_gil([&] { orthonormalize(workers, W, random); });
    return to_numpy(std::move(W));
  });

  module.def("with_aligned_signs", [](Columns vectors, Columns earlier, Workers& workers) {
    Matrix<double> V(view_of(vectors));
    without_gil([&, cues = view_of(earlier, V.rows())] { align_signs(workers, cues, V); });
    return to_numpy(std::move(V));
  });
}

}  // namespace

void bind_streams(py::module_& module) {
  bind_covariance(module);
  bind_factor(module);
  bind_neurons(module);
  bind_vectors(module);
}

}  // namespace hebbpca::bindings
