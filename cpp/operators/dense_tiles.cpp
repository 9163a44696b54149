#include "operators/dense_tiles.hpp"

#include "operators/column_kernels.hpp"

namespace hebbpca {
namespace {

template <class Raw, class T>
void read_through(const DenseRows& X, RowWeights weights, const Frame& frame, Index first_row,
                  Index first_col, View<T> tile) {
  // Column-major data are turned in patches that stay in cache.
  const Index width = X.layout.is_column_major ? std::min<Index>(tile.cols(), 256) : tile.cols();
  const Index strip = strip_rows(X.layout, width);
  Matrix<Raw> scratch;
  for (Index j = 0; j < tile.cols(); j += width) {
    const Range cols{first_col + j, std::min(width, tile.cols() - j)};
    for (Index first = 0; first < tile.rows(); first += strip) {
      const Range rows{first_row + first, std::min(strip, tile.rows() - first)};
      const View<const Raw> raw = X.tile(rows, cols, scratch);
      with_active_isa([&](auto isa) {
        for (Index i = 0; i < rows.count; ++i)
          ColumnKernels<isa.value, Raw>::standardize(
              raw.row(i), frame, cols, weights.root(rows.first + i), tile.row(first + i) + j);
      });
    }
  }
}

}  // namespace

// Enough rows to use whole cache lines and spread the overheads; few enough to stay in cache.
Index strip_rows(const DenseLayout& layout, Index width) {
  constexpr Index l1_cache_bytes = 32 << 10, largest_bytes = 16 << 20, six_cache_lines = 384;
  const Index element_bytes = std::clamp<Index>(layout.element_bytes, 1, 8);
  const Index row_bytes = width * std::max<Index>(element_bytes, 4);
  const Index wanted = layout.is_column_major
                           ? six_cache_lines / element_bytes
                           : round_up(l1_cache_bytes / row_bytes + 1, thin_tile_rows);
  return std::clamp<Index>(largest_bytes / row_bytes, 1, std::min(wanted, rows_per_short_sum / 2));
}

template <class T>
void read_tile(const DenseRows& X, RowWeights weights, const Frame& frame, Index first_row,
               Index first_col, View<T> tile) {
  if (X.layout.fits_float32)
    read_through<float>(X, weights, frame, first_row, first_col, tile);
  else
    read_through<double>(X, weights, frame, first_row, first_col, tile);
}

template void read_tile(const DenseRows&, RowWeights, const Frame&, Index, Index, View<float>);
template void read_tile(const DenseRows&, RowWeights, const Frame&, Index, Index, View<double>);

}  // namespace hebbpca
