#include "streaming/large_columns.hpp"

#include <numeric>

#include "platform/workers.hpp"

namespace hebbpca {
namespace {

// Below this ratio of variances, a column's rounding error is under 1e-9 of the smaller variance.
constexpr double large_ratio = 1e6;
// A variance counts as at least this share of the largest, so that no product underflows.
constexpr double least_share = 1e-60;
// Jacobi's sweeps converge quadratically, and about 8 are needed.
constexpr int most_sweeps = 30;

// (x, y) ← (cx − sy, sx + cy), for two columns of A
void rotate_columns(View<double> A, Index p, Index q, double c, double s) {
  for (Index i = 0; i < A.rows(); ++i) {
    const double x = A(i, p), y = A(i, q);
    A(i, p) = c * x - s * y;
    A(i, q) = s * x + c * y;
  }
}

// One rotation for each pair of columns. False if none was needed.
bool sweep(Matrix<double>& G, Matrix<double>& U) {
  bool has_rotated = false;
  for (Index p = 0; p < G.cols(); ++p) {
    checkpoint();
    for (Index q = p + 1; q < G.cols(); ++q) {
      const double a = G(p, p), b = G(q, q), overlap = G(p, q);
      if (std::abs(overlap) <= 0x1p-52 * std::sqrt(std::abs(a)) * std::sqrt(std::abs(b))) continue;
      const double cotangent = (b - a) / (2 * overlap);  // of twice the angle
      const double t =
          std::copysign(1 / (std::abs(cotangent) + std::hypot(1, cotangent)), cotangent);
      const double c = 1 / std::hypot(1, t);
      for (const View<double> A : {G.view(), G.t(), U.view()}) rotate_columns(A, p, q, c, c * t);
      G(p, p) = a - t * overlap;
      G(q, q) = b + t * overlap;
      G(p, q) = G(q, p) = 0;
      has_rotated = true;
    }
  }
  return has_rotated;
}

}  // namespace

LargeColumns::LargeColumns(const Vector& diagonal, Index width) {
  Vector leading(width);
  std::ranges::partial_sort_copy(diagonal, leading, std::greater());
  std::erase(leading, 0);
  if (leading.empty()) return;
  const double least = std::max(leading.back(), least_share * leading.front());
  ordinary_size = least;
  for (Index j = 0; j < std::ssize(diagonal); ++j) {
    if (diagonal[j] > large_ratio * least)
      columns.push_back(j);
    else
      ordinary_size = std::max(ordinary_size, diagonal[j]);
  }
  std::ranges::stable_sort(columns, std::greater(), [&](Index j) { return diagonal[j]; });
  for (const Index j : columns) sizes.push_back(diagonal[j]);
}

void triangularize_rows(View<double> F, const std::vector<Index>& rows) {
  for (Index i = 0; i < std::min(std::ssize(rows), F.cols()); ++i) {
    checkpoint();
    const Index row = rows[i];
    for (Index q = i + 1; q < F.cols(); ++q) {
      if (F(row, q) == 0) continue;
      const double length = std::hypot(F(row, i), F(row, q));
      rotate_columns(F, i, q, F(row, i) / length, -F(row, q) / length);
      F(row, q) = 0;
    }
  }
}

Eigenpairs graded_eigenpairs(Matrix<double> G) {
  const Index m = G.cols();
  Matrix<double> U(m, m);
  for (Index j = 0; j < m; ++j) U(j, j) = 1;
  for (int count = 0; count < most_sweeps; ++count)
    if (!sweep(G, U)) break;

  std::vector<Index> order(m);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index j) { return G(j, j); });
  Eigenpairs pairs{Vector(m), Matrix<double>(m, m)};
  for (Index j = 0; j < m; ++j) {
    pairs.values[j] = G(order[j], order[j]);
    copy(U.col_range(order[j], 1), pairs.vectors.col_range(j, 1));
  }
  return pairs;
}

}  // namespace hebbpca
