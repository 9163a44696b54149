#include "analysis/mcd.hpp"

#include <limits>
#include <numeric>
#include <span>
#include <stdexcept>

#include "linalg/blas.hpp"
#include "platform/workers.hpp"

namespace hebbpca {
namespace {

// Added to a covariance's diagonal, so that rows which lie in one hyperplane still have distances.
// It is some thousands of roundings, which is enough for a Cholesky factor to exist.
constexpr double ridge = 1e-12;

// A step that lowers the log determinant by less than this ends the descent. The last steps trade
// a few rows at the edge, and their number would grow with the number of rows.
constexpr double least_gain = 1e-6;

constexpr Index tile_rows = 512;

// The mean of the h consecutive sorted values that have the least variance.
double centre_of_tightest_run(const Vector& sorted, Index h) {
  // Every run holds the median. Sums that go outward from it never lose digits to an outlier.
  const Index N = std::ssize(sorted), middle = N / 2;
  Vector sums(N + 1), squares(N + 1);
  for (Index i = middle; i < N; ++i) {
    const double x = sorted[i] - sorted[middle];
    sums[i + 1] = sums[i] + x;
    squares[i + 1] = squares[i] + x * x;
  }
  for (Index i = middle; i-- > 0;) {
    const double x = sorted[i] - sorted[middle];
    sums[i] = sums[i + 1] - x;
    squares[i] = squares[i + 1] - x * x;
  }
  double least = std::numeric_limits<double>::infinity(), offset = 0;
  for (Index first = 0; first + h <= N; ++first) {
    const double sum = sums[first + h] - sums[first];
    const double scatter = squares[first + h] - squares[first] - sum / h * sum;
    if (scatter < least) {
      least = scatter;
      offset = sum / h;
    }
  }
  return sorted[middle] + offset;
}

// Calls use(first, tile) on a few rows at a time, less the centre.
template <class Use>
void for_centred_tiles(In<double> T, std::span<const Index> rows, const Vector& centre, Use use) {
  Matrix<double> buffer(T.cols(), tile_rows);
  for (Index first = 0; first < std::ssize(rows); first += tile_rows) {
    checkpoint();
    const View<double> tile =
        buffer.t().row_range(0, std::min(tile_rows, std::ssize(rows) - first));
    for (Index i = 0; i < tile.rows(); ++i)
      for (Index j = 0; j < T.cols(); ++j) tile(i, j) = T(rows[first + i], j) - centre[j];
    use(first, tile);
  }
}

Ellipsoid ellipsoid_of(In<double> T, std::span<const Index> rows) {
  const double count = std::ssize(rows);
  Ellipsoid found{Vector(T.cols()), Matrix<double>(T.cols(), T.cols())};
  for (const Index i : rows)
    for (Index j = 0; j < T.cols(); ++j) found.centre[j] += T(i, j);
  for (double& sum : found.centre) sum /= count;
  for_centred_tiles(T, rows, found.centre, [&](Index, In<double> tile) {
    multiply(tile.t(), tile, found.covariance, 1 / count, 1);
  });
  return found;
}

// With the covariance LLᵀ, a row's squared distance is ‖L⁻¹(t − centre)‖².
Concentrated measured(In<double> T, std::span<const Index> rows, Ellipsoid ellipsoid) {
  const Index k = T.cols();
  Matrix<double> inverse = ellipsoid.covariance.clone(), whitened(k, tile_rows);
  for (Index j = 0; j < k; ++j) inverse(j, j) += ridge * (1 + inverse(j, j));
  if (!all_finite<double>(inverse) || !invert_cholesky_factor(inverse))
    throw std::overflow_error("The rows lie too far apart to measure in float64. Rescale X.");

  Concentrated found{std::move(ellipsoid), 0, Vector(T.rows())};
  for (Index j = 0; j < k; ++j) found.log_determinant -= 2 * std::log(inverse(j, j));
  for_centred_tiles(T, rows, found.ellipsoid.centre, [&](Index first, In<double> tile) {
    multiply(inverse, tile.t(), whitened.col_range(0, tile.rows()));
    for (Index i = 0; i < tile.rows(); ++i) {
      const double* y = whitened.col(i);
      const double distance = std::inner_product(y, y + k, y, 0.0);
      // An overflow may leave NaN, which has no place in an order.
      found.distances[rows[first + i]] =
          std::isnan(distance) ? std::numeric_limits<double>::infinity() : distance;
    }
  });
  return found;
}

}  // namespace

LocationAndScale univariate_mcd(Vector values, Index h, double reach) {
  checkpoint();
  std::ranges::sort(values);
  const double centre = centre_of_tightest_run(values, h);
  const auto distance = [&](double x) { return std::abs(x - centre); };
  std::ranges::nth_element(values, values.begin() + (h - 1), {}, distance);
  const double radius = reach * distance(values[h - 1]);
  std::erase_if(values, [&](double x) { return distance(x) > radius; });

  const double count = std::ssize(values);
  double sum = 0, squares = 0;
  for (const double x : values) {
    sum += x - centre;
    squares += (x - centre) * (x - centre);
  }
  const double scatter = std::max(squares - sum / count * sum, 0.0);
  return {centre + sum / count, std::sqrt(scatter / std::max(count - 1, 1.0))};
}

Concentrated concentrate(In<double> T, Index h, Ellipsoid start) {
  std::vector<Index> all(T.rows());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> by_distance = all;

  Concentrated current = measured(T, all, std::move(start));
  // The start's determinant is of no h rows, so the first step is always taken.
  double before = std::numeric_limits<double>::infinity();
  while (true) {
    std::ranges::nth_element(by_distance, by_distance.begin() + (h - 1), {},
                             [&](Index i) { return std::pair(current.distances[i], i); });
    current = measured(T, all, ellipsoid_of(T, std::span(by_distance).first(h)));
    if (before - current.log_determinant < least_gain) return current;
    before = current.log_determinant;
  }
}

}  // namespace hebbpca
