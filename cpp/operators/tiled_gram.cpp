// Threads form groups. A group has its own rows and its own sum; its members have a band of that
// sum's columns each. Nobody waits for anybody, and memory does not grow with the threads.
#include "operators/tiled_gram.hpp"

#include "linalg/blas.hpp"
#include "linalg/narrow_gram_kernels.hpp"
#include "linalg/tall.hpp"
#include "operators/long_sums.hpp"

namespace hebbpca {
namespace {

// How many threads may each have an n×n sum of their own.
Index affordable_sums(Index n) { return std::max<Index>(1, (Index{1} << 23) / (n * n)); }

// The lower triangle of the first columns of AᵀA is added to `sum`.
template <class T>
void add_band(In<T> A, View<double> sum, Matrix<T>& scratch) {
  const Index below = sum.rows() - sum.cols();
  if (below == 0 && add_narrow_gram<T>(A, sum)) return;
  const auto product = [&](View<T> out, double beta) {
    const View<const T> band = A.col_range(0, sum.cols());
    lower_gram(band, out.row_range(0, sum.cols()), beta);
    if (below > 0)
      multiply(A.col_range(sum.cols(), below).t(), band, out.row_range(sum.cols(), below), 1, beta);
  };
  if constexpr (std::is_same_v<T, double>) {
    product(sum, 1);
  } else {
    product(scratch.row_range(0, sum.rows()).col_range(0, sum.cols()), 0);
    for (Index j = 0; j < sum.cols(); ++j) {
      double* to = sum.col(j);
      const T* from = scratch.col(j);
      for (Index i = j; i < sum.rows(); ++i) to[i] += from[i];
    }
  }
}

}  // namespace

template <class T>
Matrix<double> tiled_gram(Workers& workers, Index rows, Index cols, const TileReader<T>& read,
                          Index tile_rows) {
  constexpr Index widest_band = 1024;
  const int n_parts = workers.threads_for((cols + 32.0) * cols * rows, workers.size());
  Index n_groups = std::min({Index{n_parts}, affordable_sums(cols), ceil_div(rows, tile_rows)});
  while (cols > 256 && n_parts % n_groups != 0) --n_groups;
  const int group_size = cols > 256 || n_groups == 1 ? n_parts / n_groups : 1;

  std::vector<Matrix<double>> sums(n_groups);
  for (Matrix<double>& sum : sums) sum = Matrix<double>::uninitialized(cols, cols);
  workers.run(n_groups * group_size, [&](int part) {
    const Range own_rows = share_of(rows, part / group_size, n_groups);
    const Range band = band_of(cols, part % group_size, group_size);
    Matrix<double>& sum = sums[part / group_size];
    const Index width = cols - band.first;
    set_to_zero(sum.col_range(band.first, band.count));

    auto memory = Matrix<T>::uninitialized(std::min(tile_rows, own_rows.count), width);
    auto scratch = Matrix<T>::uninitialized(
        width, std::is_same_v<T, float> ? std::min(band.count, widest_band) : 0);
    // A second copy of the sums is kept only where it is small beside the rows that they cover.
    LongSums long_sums(sum.col(band.first), band.count * cols, 64.0 * std::max(tile_rows, cols));
    for (Index first = own_rows.first; first < own_rows.end(); first += tile_rows) {
      long_sums.before(tile_rows);
      const Range tile{first, std::min(tile_rows, own_rows.end() - first)};
      const View<T> A = read(tile, {band.first, width}, memory.data());
      for (Index j = band.first; j < band.end(); j += widest_band) {
        checkpoint();
        add_band<T>(A.col_range(j - band.first, cols - j),
                    sum.row_range(j, cols - j).col_range(j, std::min(widest_band, band.end() - j)),
                    scratch);
      }
    }
    long_sums.finish();
  });
  return sum_symmetric(workers, std::move(sums));
}

Matrix<double> sum_symmetric(Workers& workers, std::vector<Matrix<double>> triangles) {
  Matrix<double>& total = triangles[0];
  const Index n = total.rows();
  const int n_parts = workers.parts_for(8.0 * n * n * triangles.size(), n);
  workers.run(n_parts, [&](int part) {
    const Range band = band_of(n, part, n_parts);
    for (Index first = band.first; first < band.end(); first += 16) {
      checkpoint();
      const Index end = std::min(first + 16, band.end());
      for (std::size_t other = 1; other < triangles.size(); ++other)
        for (Index j = first; j < end; ++j)
          for (Index i = j; i < n; ++i) total.col(j)[i] += triangles[other].col(j)[i];
      for (Index i = first; i < n; ++i)
        for (Index j = first; j < std::min(end, i); ++j) total(j, i) = total(i, j);
    }
  });
  return std::move(triangles[0]);
}

template Matrix<double> tiled_gram(Workers&, Index, Index, const TileReader<float>&, Index);
template Matrix<double> tiled_gram(Workers&, Index, Index, const TileReader<double>&, Index);

}  // namespace hebbpca
