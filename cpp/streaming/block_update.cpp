// The Hebbian block update. With A = FFᵀ + ZᵀZ and weights W along F's columns, one product
// Y = AW gives the Nyström approximation A ≈ Y(WᵀY)⁺Yᵀ, which never overstates a variance.
#include "streaming/block_update.hpp"

#include <cmath>
#include <numeric>

#include "linalg/eigen.hpp"

namespace hebbpca {
namespace {

constexpr Index n_random = 4;  // random test vectors, which sample the complement of F's range
constexpr int most_products = 8;
constexpr double rounding = 0x1p-50;  // of a small matrix's eigenvalues, as a share of the largest

Index count_above(const Vector& values, double level) {
  return std::ranges::count_if(values, [&](double value) { return value > level; });
}

// C with CCᵀ = (WᵀY)⁺, so that YC is a factor of the approximation
Matrix<double> inverse_root(Matrix<double> WtY, double noise) {
  auto [values, C] = symmetric_eigenpairs(std::move(WtY));
  C.keep_columns(count_above(values, noise + rounding * std::abs(values[0])));
  for (Index j = 0; j < C.cols(); ++j)
    for (Index i = 0; i < C.rows(); ++i) C(i, j) /= std::sqrt(values[j]);
  return std::move(C);
}

Matrix<double> product_of(In<double> A, In<double> B) {
  Matrix<double> product(A.rows(), B.cols());
  multiply(A, B, product);
  return product;
}

// Float32 products change an eigenvalue by about 2⁻²²·λ1. More rows never lower λk, so the old λk
// says whether that is harmless.
Precision precision_for(const Vector& values, const Arrival& arrival, const StreamContext& context,
                        Index n_large) {
  const double kth_value = std::ssize(values) >= context.count ? values[context.count - 1] : 0;
  const bool is_safe =
      arrival.is_float32 && n_large == 0 && sum_of(context.diagonal) < 1e4 * kth_value;
  return is_safe ? Precision::float32 : Precision::float64;
}

// Turns Y into the leading part of the factor YC.
Truncation truncate(Sketch& sketch, In<double> C, Precision precision,
                    const StreamContext& context) {
  if (precision == Precision::float32 && C.cols() > 0) {
    // Using YᵀY avoids forming YC. It squares the condition number, which is small here.
    auto [U, kept] = leading_rotation(product_of(C.t(), product_of(sketch.gram(), C)),
                                      context.width, 0, context.workers);
    sketch.recombine(product_of(C, U));
    return std::move(kept);
  }
  sketch.recombine(C);
  sketch.separate_large();
  auto [U, kept] =
      leading_rotation(sketch.gram(), context.width, sketch.n_large(), context.workers);
  sketch.recombine(U);
  return std::move(kept);
}

}  // namespace

std::pair<Matrix<double>, Truncation> leading_rotation(Matrix<double> gram, Index width,
                                                       Index n_large, Workers& workers) {
  if (gram.cols() == 0) return {std::move(gram), Truncation()};
  auto [values, U] = n_large > 0 ? graded_eigenpairs(std::move(gram))
                                 : leading_eigenpairs(workers, std::move(gram),
                                                      [&](const Vector&) { return width; });
  const double largest_ordinary = n_large < std::ssize(values) ? values[n_large] : 0;
  const Index significant = count_above(values, rounding * std::abs(largest_ordinary));
  const double discarded = significant > width ? values[width] : 0;
  U.keep_columns(std::min(significant, width));
  values.resize(U.cols());
  return {std::move(U), Truncation{std::move(values), discarded}};
}

Truncation update_factor(Sketch& sketch, const Vector& values, const Arrival& arrival,
                         const StreamContext& context) {
  const Index p = std::min(context.width + n_random, context.n_features()),
              n_large = sketch.n_large();
  Truncation best{values};
  double kept_before = 0;  // of the scatter, besides the large columns' part
  for (int product = 0; product < most_products; ++product) {
    const Precision precision = precision_for(best.values, arrival, context, n_large);
    const double noise = precision == Precision::float32 ? 0x1p-21 * arrival.trace : 0;
    Matrix<double> WtY = sketch.multiply(p, precision);
    for (Index j = n_large; j < std::ssize(values) && product == 0; ++j) kept_before += WtY(j, j);
    best = truncate(sketch, inverse_root(std::move(WtY), noise), precision, context);

    // Another product is worth its cost only if this one captured much more of the scatter.
    const Index found = std::ssize(best.values);
    const double kept =
        std::reduce(best.values.begin() + std::min(n_large, found), best.values.end());
    const double kth_value = found >= context.count ? best.values[context.count - 1] : 0;
    const double gain = kept - kept_before;
    if (p == context.n_features() || gain <= std::max(kth_value / 2, 1e-12 * kept + noise)) break;
    kept_before = kept;
  }
  return best;
}

}  // namespace hebbpca
