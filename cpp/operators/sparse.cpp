#include "operators/sparse.hpp"

#include <utility>

#include "operators/long_sums.hpp"
#include "operators/tiled_gram.hpp"

namespace hebbpca {

Capabilities SparseOperator::capabilities_in_memory() const {
  using namespace tuning;
  const int threads = summing_parts();
  const double n = n_features_, traffic = rows_->entries() + 4 * n * threads;
  const double scatter_flops = std::min(pair_flops(), tile_flops()) + sparse_element_flops * n * n;
  const Cost cost{.latency = seconds_per_call +
                             seconds_for_flops(sparse_entry_flops * rows_->entries(), threads),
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
  if (tile_flops() >= std::max(pair_flops(), negligible_flops)) return scatter_by_pairs();
  return tiled_gram<double>(
      workers_, n_rows_, n_features_, [&](Range rows, Range cols, double* memory) {
        const auto tile = View<double>::row_major(memory, rows.count, cols.count);
        read(rows.first, cols.first, tile);
        return tile;
      });
}

// Σw(e − δ)(e − δ)ᵀ = Σw·eeᵀ − δsᵀ − (s − δΣw)δᵀ, where s = Σw·e
Matrix<double> SparseOperator::scatter_by_pairs() {
  const Index n = n_features_;
  const int n_parts = workers_.parts_for(pair_flops(), affordable_sums(n));
  std::vector<Matrix<double>> sums(n_parts);  // Σw·eeᵀ, and s as one more column
  workers_.run(n_parts, [&](int part) {
    Matrix<double>& S = sums[part] = Matrix<double>(n, n + 1);
    LongSums long_sums(S.data(), S.size(), 16.0 * n * n);
    decoder_.for_each_block(rows_->X.share_of_rows(part, n_parts), [&](const CsrBlock& block) {
      for (Index i = 0; i < block.rows.count; ++i) {
        const Index first = block.starts[i], end = block.starts[i + 1];
        const double w = weights_[block.rows.first + i];
        long_sums.before(1.0 * (end - first) * (end - first));
        for (Index a = first; a < end; ++a) {
          const double pulled = w * block.values[a];
          double* column = S.col(block.columns[a]);
          S(block.columns[a], n) += pulled;
          for (Index b = first; b < end; ++b) column[block.columns[b]] += pulled * block.values[b];
        }
      }
    });
    long_sums.finish();
  });
  Vector s(n);
  for (Matrix<double>& sum : sums) {
    for (Index j = 0; j < n; ++j) s[j] += sum(j, n);
    sum.keep_columns(n);
  }

  Matrix<double> S = sum_symmetric(workers_, std::move(sums));
  const double weight = weights_.sum({0, n_rows_});
  const Vector &delta = decoder_.offset(), &gain = frame_.gain;
  workers_.split(n, 16.0 * n * n, [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j)
      for (Index i = 0; i < n; ++i)
        S(i, j) =
            (S(i, j) - delta[i] * s[j] - (s[i] - delta[i] * weight) * delta[j]) * gain[i] * gain[j];
  });
  return S;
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
