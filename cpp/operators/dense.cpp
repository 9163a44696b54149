#include "operators/dense.hpp"

#include "operators/tiled_gram.hpp"
#include "rule.hpp"

namespace hebbpca {

Capabilities DenseOperator::capabilities_in_memory() const {
  using namespace tuning;
  const DenseLayout& layout = X_->layout;
  const double elements = 1.0 * n_rows_ * n_features_;
  const auto seconds = [&](double flops_an_element) {
    return seconds_for_flops(flops_an_element * elements, workers_.size());
  };
  double decoding = frame_.decoding.changes_values() ? casting_flops : 0;
  const bool by_columns = reads_by_columns(1), is_turned = layout.is_column_major && !by_columns;
  if (!layout.is_in_place && !by_columns) decoding += is_turned ? transposing_flops : casting_flops;
  const double reads = by_columns ? column_major_reads : 1;
  // Each thread of a product has a short sum and a total, of n numbers for each column.
  const double column_bytes = 2.0 * sizeof(double) * n_features_ * workers_.size();
  const double spare_bytes =
      std::max(ample_sums_bytes, sums_share_of_data * elements * layout.element_bytes);
  Capabilities offered{
      .cost = {.latency = seconds_per_call + seconds(decoding),
               .read = seconds_for_bytes(reads * elements * layout.element_bytes, workers_.size()),
               .column = seconds(dense_column_flops),
               .scatter = seconds(dense_scatter_flops * n_features_ + framing_flops),
               .widest_block = spare_bytes / column_bytes},
      .float32 = Arithmetic{.column_speedup = gains_from_float32(1) ? 2.0 : 1.0},
      .gram = Gram{n_rows_, seconds(dense_scatter_flops * n_rows_ + framing_flops)}};

  const double in_integers = seconds(rounded_scatter_flops * n_features_ + rounding_flops);
  if (multiplies_bytes() && n_rows_ >= n_features_) {
    offered.cost.scatter = in_integers;
    offered.float32->scatter_speedup = 1;
  } else if (active_isa_multiplies_pairs() && n_rows_ >= fewest_rows_for_integers) {
    offered.rounding = {in_integers, rounding_noise * std::sqrt(1.0 * n_features_ / n_rows_)};
  }
  return offered;
}

void DenseOperator::read(Index first_row, Index first_col, View<double> tile) const {
  read_tile(*X_, weights_, frame_, first_row, first_col, tile);
}

template <class T>
View<T> DenseOperator::tile_of_z(Range rows, Range cols, T* memory) const {
  const auto tile = View<T>::row_major(memory, rows.count, cols.count);
  read_tile(*X_, weights_, frame_, rows.first, cols.first, tile);
  return tile;
}

Matrix<double> DenseOperator::scatter(Precision precision) {
  if (multiplies_bytes()) return scatter_of_bytes();
  const auto of_z = [&](Range rows, Range cols, auto* memory) {
    return tile_of_z(rows, cols, memory);
  };
  return tiled_gram(precision, workers_, n_rows_, n_features_, of_z);
}

Matrix<double> DenseOperator::gram(Precision precision) {
  const auto of_transpose = [&](Range cols, Range rows, auto* memory) {
    return tile_of_z(rows, cols, memory).t();
  };
  return tiled_gram(precision, workers_, n_features_, n_rows_, of_transpose);
}

Matrix<double> DenseOperator::combine(In<double> O) {
  constexpr Index side = rows_per_short_sum;
  Matrix<double> H(n_features_, O.cols());
  workers_.split(n_features_, (2.0 * O.cols() + 16) * n_rows_ * n_features_, [&](Range cols) {
    auto memory = Matrix<double>::uninitialized(side, side);
    for (Index j = cols.first; j < cols.end(); j += side)
      for (Index i = 0; i < n_rows_; i += side) {
        checkpoint();
        const View<double> Z = tile_of_z({i, std::min(side, n_rows_ - i)},
                                         {j, std::min(side, cols.end() - j)}, memory.data());
        add_hebbian_product(Z, O.row_range(i, Z.rows()), H.row_range(j, Z.cols()));
      }
  });
  return H;
}

}  // namespace hebbpca
