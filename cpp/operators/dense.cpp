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
  if (!layout.is_in_place) decoding += layout.is_column_major ? transposing_flops : casting_flops;
  return {.cost = {.latency = seconds_per_call + seconds(decoding),
                   .read = seconds_for_bytes(elements * layout.element_bytes, workers_.size()),
                   .column = seconds(dense_column_flops),
                   .scatter = seconds(dense_scatter_flops * n_features_ + framing_flops)},
          .float32 = Arithmetic(),
          .gram = Gram{n_rows_, seconds(dense_scatter_flops * n_rows_ + framing_flops)}};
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
  const auto of_z = [&](Range rows, Range cols, auto* memory) {
    return tile_of_z(rows, cols, memory);
  };
  if (precision == Precision::float32)
    return tiled_gram<float>(workers_, n_rows_, n_features_, of_z);
  return tiled_gram<double>(workers_, n_rows_, n_features_, of_z);
}

Matrix<double> DenseOperator::gram(Precision precision) {
  const auto of_transpose = [&](Range cols, Range rows, auto* memory) {
    return tile_of_z(rows, cols, memory).t();
  };
  if (precision == Precision::float32)
    return tiled_gram<float>(workers_, n_features_, n_rows_, of_transpose);
  return tiled_gram<double>(workers_, n_features_, n_rows_, of_transpose);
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
