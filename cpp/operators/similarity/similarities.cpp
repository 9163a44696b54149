#include "operators/similarity/similarities.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

Matrix<double> Similarities::times(In<double> A, Workers& workers) const {
  Matrix<double> product(n_rows, A.cols());
  const double flops = (flops_per_entry + 2.0 * A.cols()) * n_rows * n_cols;
  workers.split(n_rows, flops, [&](Range part) {
    auto scratch = Matrix<double>::uninitialized(similarity_tile_cols, similarity_tile_rows);
    for (Index i = part.first; i < part.end(); i += similarity_tile_rows)
      for (Index j = 0; j < n_cols; j += similarity_tile_cols) {
        checkpoint();
        const Range rows{i, std::min(similarity_tile_rows, part.end() - i)};
        const Range cols{j, std::min(similarity_tile_cols, n_cols - j)};
        const auto tile = View<double>::row_major(scratch.data(), rows.count, cols.count);
        fill(rows, cols, tile);
        add_product(tile, A.row_range(j, cols.count), product.row_range(i, rows.count));
      }
  });
  return product;
}

}  // namespace hebbpca
