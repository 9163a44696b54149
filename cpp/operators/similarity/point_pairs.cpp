#include "operators/similarity/point_pairs.hpp"

#include <numeric>

#include "linalg/blas.hpp"

namespace hebbpca {
namespace {

// In float64 flops, from profiles
constexpr double formula_flops = 60, sparse_pair_flops = 60;

// The RBF's exponent is a sum of terms as large as γ‖x − m‖², so it has that many roundings of
// error. Past this size it is recomputed, unless the similarity is surely negligible.
constexpr double largest_trusted_term = 64, negligible_exponent = -45;

// The mean number of features that a row and a column share
double shared_features(const SortedLists& rows, const SortedLists& columns, double n_entries) {
  double pairs = 0;
  for (const std::int64_t feature : rows.indices)
    pairs += static_cast<double>(columns.starts[feature + 1] - columns.starts[feature]);
  return pairs / n_entries;
}

}  // namespace

PointPairs::PointPairs(const Terms& terms, double product_flops)
    : Similarities(std::ssize(terms.of_rows), std::ssize(terms.of_cols),
                   product_flops + formula_flops),
      terms_(terms) {}

void PointPairs::fill(Range rows, Range cols, View<double> tile) const {
  const Formula& formula = terms_.formula;
  inner_products(rows, cols, tile);
  with_active_isa([&](auto isa) {
    using Kernels = FormulaKernels<isa.value>;
    for (Index i = 0; i < rows.count; ++i) {
      const std::span<double> row(tile.row(i), cols.count);
      const double term = terms_.of_rows[rows.first + i];
      Kernels::to_arguments(formula.scale, term, &terms_.of_cols[cols.first], row);
      if (formula.function == Formula::Function::exp && -term > largest_trusted_term)
        recompute_near_pairs(rows.first + i, cols, row.data());
      Kernels::to_values(formula, row);
    }
  });
}

void PointPairs::recompute_near_pairs(Index row, Range cols, double* exponents) const {
  constexpr double worst_rounding = 0x1p-36;  // of a term, for sums over very many features
  const double negligible = negligible_exponent + worst_rounding * terms_.of_rows[row];
  const double gamma = terms_.formula.scale / 2;
  for (Index j = 0; j < cols.count; ++j)
    if (!(exponents[j] < negligible)) exponents[j] = -gamma * squared_distance(row, cols.first + j);
}

void DensePairs::inner_products(Range rows, Range cols, View<double> tile) const {
  multiply(X_.shifted.row_range(rows.first, rows.count),
           Y_.shifted.row_range(cols.first, cols.count).t(), tile);
}

double DensePairs::squared_distance(Index row, Index col) const {
  const double *x = X_.given.row(row), *y = Y_.given.row(col);
  return std::transform_reduce(x, x + X_.given.cols(), y, 0.0, std::plus(),
                               [](double a, double b) { return (a - b) * (a - b); });
}

SparsePairs::SparsePairs(const Terms& terms, Points X, Points Y)
    : PointPairs(terms, sparse_pair_flops * (1 + shared_features(X.shifted, Y.shifted,
                                                                 1.0 * std::ssize(terms.of_rows) *
                                                                     std::ssize(terms.of_cols)))),
      X_(X),
      Y_(Y) {}

// Each nonzero of a row meets those of its feature's column that lie within the tile.
void SparsePairs::inner_products(Range rows, Range cols, View<double> tile) const {
  const SortedLists &X = X_.shifted, &Y = Y_.shifted;
  const std::int64_t* const points = Y.indices.data();
  for (Index i = 0; i < rows.count; ++i) {
    double* const sums = tile.row(i);
    std::fill_n(sums, cols.count, 0.0);
    for (Index at = X.starts[rows.first + i]; at < X.starts[rows.first + i + 1]; ++at) {
      const Index feature = X.indices[at], end = Y.starts[feature + 1];
      const double value = X.values[at];
      Index met = std::lower_bound(points + Y.starts[feature], points + end, cols.first) - points;
      for (; met < end && points[met] < cols.end(); ++met)
        sums[points[met] - cols.first] += value * Y.values[met];
    }
  }
}

double SparsePairs::squared_distance(Index row, Index col) const {
  const SortedLists &X = X_.given, &Y = Y_.given;
  const Index x_end = X.starts[row + 1], y_end = Y.starts[col + 1];
  double sum = 0;
  for (Index x = X.starts[row], y = Y.starts[col]; x < x_end || y < y_end;) {
    const bool is_in_x = x < x_end && (y == y_end || X.indices[x] <= Y.indices[y]);
    const bool is_in_y = y < y_end && (x == x_end || Y.indices[y] <= X.indices[x]);
    const double difference = (is_in_x ? X.values[x++] : 0) - (is_in_y ? Y.values[y++] : 0);
    sum += difference * difference;
  }
  return sum;
}

}  // namespace hebbpca
