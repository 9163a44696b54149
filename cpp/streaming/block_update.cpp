// The Hebbian block update. With A = FFᵀ + ZᵀZ and weights W along F's columns, one product
// Y = AW gives the Nyström approximation A ≈ Y(WᵀY)⁺Yᵀ, which never overstates a variance.
#include <cmath>

#include "linalg/blas.hpp"
#include "streaming/stream_updates.hpp"

namespace hebbpca {
namespace {

constexpr Index scouts = 4;  // random columns, which look outside the weights' span
constexpr int most_products = 8;

// The eigenvectors of G that stand above `noise`, at most `limit` of them.
Eigenpairs significant_pairs(Matrix<double> G, double noise, Index limit) {
  Eigenpairs pairs = symmetric_eigenpairs(std::move(G));
  noise += pairs.values.empty() ? 0 : 0x1p-50 * pairs.values[0];
  const auto is_significant = [&](double value) { return value > noise; };
  pairs.vectors.keep_columns(std::min(limit, std::ranges::count_if(pairs.values, is_significant)));
  return pairs;
}

// B with BBᵀ = Y(WᵀY)⁺Yᵀ
Matrix<double> nystrom_factor(Workers& workers, In<double> W, In<double> Y, double noise) {
  Eigenpairs pairs = significant_pairs(inner_products(workers, W, Y), noise, W.cols());
  for (Index j = 0; j < pairs.vectors.cols(); ++j)
    for (Index i = 0; i < W.cols(); ++i) pairs.vectors(i, j) /= std::sqrt(pairs.values[j]);
  return combinations(workers, Y, pairs.vectors);
}

}  // namespace

Matrix<double> compress_factor(Workers& workers, In<double> F, Index width) {
  return combinations(workers, F,
                      significant_pairs(inner_products(workers, F, F), 0, width).vectors);
}

Matrix<double> block_update(Workers& workers, Operator& batch, double batch_trace, In<double> F,
                            Index k, Index width, Precision precision, Random& random) {
  const Index n = F.rows(), p = std::min(width + scouts, n);
  const double noise = precision == Precision::float32 ? 0x1p-21 * batch_trace : 0;
  auto W = Matrix<double>::uninitialized(n, p);
  Matrix<double> best;
  double kept_before = 0;
  for (int product = 0; product < most_products; ++product) {
    // W = [the directions so far, fresh ones orthogonal to them]
    const View<const double> directions = product == 0 ? F : best;
    const Index known = directions.cols();
    copy(directions, W.col_range(0, known));
    normalize_columns(W.col_range(0, known));
    randomize(W.col_range(known, p - known), random);
    if (known < p)
      orthonormalize(workers, W.col_range(known, p - known), random, W.col_range(0, known));

    // Y = F(FᵀW) + Zᵀ(ZW)
    Matrix<double> Y = batch.hebbian(W, precision);
    if (product > 0) add_combinations(workers, F, inner_products(workers, F, W), Y, 1);
    for (Index j = 0; j < known && product == 0; ++j) {  // FᵀW is diagonal
      const double length = dot(F.col(j), W.col(j), n);
      for (Index i = 0; i < n; ++i) Y.col(j)[i] += length * F.col(j)[i];
      kept_before += dot(W.col(j), Y.col(j), n);
    }
    best = compress_factor(workers, nystrom_factor(workers, W, Y, noise), width);

    // If the weights moved far enough to keep much more of the scatter, they have more to find.
    const Vector lengths = column_norms(best);
    const double kept = dot(lengths.data(), lengths.data(), best.cols());
    const double kth_value = best.cols() >= k ? std::pow(lengths[k - 1], 2) : 0;
    if (p == n || kept - kept_before <= std::max(kth_value / 2, 1e-12 * kept + noise)) break;
    kept_before = kept;
  }
  return best;
}

}  // namespace hebbpca
