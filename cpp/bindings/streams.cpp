#include "bindings/python_operator.hpp"
#include "streaming/stream_updates.hpp"

namespace hebbpca::bindings {
namespace {

using Columns = const ColumnMajor<double>&;
using Values = const RowMajor<double>&;

py::array update_block(const py::object& batch, double batch_trace, Columns factor, Index k,
                       Index width, Precision precision, std::uint64_t seed, int n_threads) {
  const View<const double> F = view_of(factor, batch.attr("n_features").cast<Index>());
  if (k < 1 || F.cols() > width || width > F.rows()) throw py::value_error("the widths disagree");
  return to_numpy(with_operator(batch, [&](Operator& rows) {
    Workers workers(n_threads);
    Random random(seed);
    return block_update(workers, rows, batch_trace, F, k, width, precision, random);
  }));
}

py::tuple update_sanger(LocalOperator& rows, Columns W, Values energies, Values scatters,
                        Values retention, std::uint64_t seed, int n_threads) {
  if (retention.size() != rows.n_rows() || scatters.size() != energies.size())
    throw py::value_error("the sizes disagree");
  const SangerState state{Matrix<double>(view_of(W, rows.n_features(), energies.size())),
                          vector_of(energies), vector_of(scatters)};
  SangerState next = without_gil([&, kept = vector_of(retention)] {
    Workers workers(n_threads);
    Random random(seed);
    return sanger_update(workers, rows, state, kept, random);
  });
  return py::make_tuple(to_numpy(std::move(next.W)), to_numpy(next.energies),
                        to_numpy(next.scatters));
}

}  // namespace

void bind_streams(py::module_& module) {
  module.def("block_update", update_block);
  module.def("sanger_update", update_sanger);

  module.def("compress_factor", [](Columns factor, Index width, int n_threads) {
    return to_numpy(without_gil([&, F = view_of(factor)] {
      Workers workers(n_threads);
      return compress_factor(workers, F, width);
    }));
  });

  module.def("inner_products", [](Columns left, Columns right, int n_threads) {
    return to_numpy(without_gil([&, V = view_of(left), W = view_of(right, left.shape(0))] {
      Workers workers(n_threads);
      return inner_products(workers, V, W);
    }));
  });

  module.def("orthonormalized", [](Columns vectors, std::uint64_t seed, int n_threads) {
    Matrix<double> W(view_of(vectors));
    without_gil([&] {
      Workers workers(n_threads);
      Random random(seed);
      orthonormalize(workers, W, random);
    });
    return to_numpy(std::move(W));
  });
}

}  // namespace hebbpca::bindings
