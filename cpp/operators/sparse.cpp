#include "operators/sparse.hpp"

#include "operators/tiled_gram.hpp"

namespace hebbpca {

Capabilities SparseOperator::capabilities_in_memory() const {
  using namespace tuning;
  const int threads = std::min(summing_parts(), workers_.size());
  const double n = n_features_, traffic = rows_->entries() + 4 * n * threads;
  const double scatter_flops =
      std::min(scatter_plan().flops, tile_flops()) + sparse_element_flops * n * n;
  const double decoding = frame_.decoding.changes_values() ? sparse_decoding_flops : 0;
  const Cost cost{
      .latency = seconds_per_call +
                 seconds_for_flops((sparse_entry_flops + decoding) * rows_->entries(), threads),
      .column = seconds_for_flops(sparse_column_flops * traffic, threads),
      .scatter = seconds_for_flops(scatter_flops, threads)};
  return {.cost = cost, .gram = Gram{n_rows_, 2 * n_rows_ * cost.column}};
}

void SparseOperator::read(Index first_row, Index first_col, View<double> tile) const {
  const double *offset = &decoder_.offset()[first_col], *gain = &frame_.gain[first_col];
  decoder_.for_each_block({first_row, tile.rows()}, [&](const CsrBlock& block) {
    for (Index i = 0; i < block.rows.count; ++i) {
      double* z = tile.row(block.rows.first + i - first_row);
      std::fill_n(z, tile.cols(), 0.0);
      for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e)
        if (const Index j = block.columns[e] - first_col; j >= 0 && j < tile.cols())
          z[j] += block.values[e];
      const double factor = weights_.root(block.rows.first + i);
      for (Index j = 0; j < tile.cols(); ++j) z[j] = (z[j] - offset[j]) * factor * gain[j];
    }
  });
}

Matrix<double> SparseOperator::scatter(Precision) {
  constexpr double negligible_flops = 1e8;  // tiles are then taken for their better rounding
  if (const ScatterPlan plan = scatter_plan();
      tile_flops() >= std::max(plan.flops, negligible_flops))
    return sparse_scatter(*rows_, decoder_, frame_.gain, plan, workers_);
  const auto of_z = [&](Range rows, Range cols, double* memory) {
    const auto tile = View<double>::row_major(memory, rows.count, cols.count);
    read(rows.first, cols.first, tile);
    return tile;
  };
  const Index tile_rows = std::min(most_block_rows(n_features_), usual_tile_rows<double>);
  return tiled_gram<double>(workers_, n_rows_, n_features_, of_z, tile_rows);
}

// ZZᵀ = Z(ZᵀI), a few columns at a time
Matrix<double> SparseOperator::gram(Precision) {
  auto G = Matrix<double>::uninitialized(n_rows_, n_rows_);
  for (Index first = 0; first < n_rows_; first += widest_sweep) {
    Matrix<double> identity(n_rows_, std::min(widest_sweep, n_rows_ - first));
    for (Index k = 0; k < identity.cols(); ++k) identity(first + k, k) = 1;
    project(combine(identity), G.col_range(first, identity.cols()));
  }
  return G;
}

}  // namespace hebbpca
