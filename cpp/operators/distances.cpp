#include "operators/distances.hpp"

#include <array>

#include "linalg/blas.hpp"

namespace hebbpca {
namespace {

// ‖x ⊙ factors‖². Four separate sums let the compiler use vector registers.
double weighted_square(const double* x, std::span<const double> factors) {
  std::array<double, 4> sums{};
  const auto add = [&](int lane, Index j) {
    sums[lane] += x[j] * factors[j] * (x[j] * factors[j]);
  };
  Index j = 0;
  for (; j + 4 <= std::ssize(factors); j += 4)
    for (int lane = 0; lane < 4; ++lane) add(lane, j + lane);
  for (; j < std::ssize(factors); ++j) add(0, j);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace

Vector squared_distances(const LocalOperator& data, In<double> V, std::span<const double> outside,
                         std::span<const double> inside, Workers& workers) {
  const Index n = V.rows(), k = V.cols();
  // A tile stays in the L2 cache, unless it needs more rows to repay GEMM's packing of V.
  const Index tile_rows = std::min(std::max<Index>((1 << 14) / n, 64), ceil_div(1 << 21, n));
  Vector squares(data.n_rows());
  workers.split(data.n_rows(), (4.0 * k + 16) * n * data.n_rows(), [&](Range rows) {
    const Index most = std::min(tile_rows, rows.count);
    auto tile = Matrix<double>::uninitialized(n, most);
    auto outputs = Matrix<double>::uninitialized(k, most);
    for (Index first = rows.first; first < rows.end(); first += tile_rows) {
      checkpoint();
      const Index count = std::min(tile_rows, rows.end() - first);
      const View<double> Z = tile.t().row_range(0, count), O = outputs.t().row_range(0, count);
      data.read(first, 0, Z);
      if (k > 0) {
        multiply(Z, V, O);
        subtract_product(O, V.t(), Z);
      }
      for (Index i = 0; i < count; ++i)
        squares[first + i] = weighted_square(Z.row(i), outside) + weighted_square(O.row(i), inside);
    }
  });
  return squares;
}

}  // namespace hebbpca
