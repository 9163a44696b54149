#include "streaming/findings.hpp"

#include <cmath>

#include "solvers/solve.hpp"
#include "streaming/host_factor.hpp"

namespace hebbpca {
namespace {

constexpr double scatter_tol = 1e-10;
constexpr double harmful_blur = 1e-5;  // rounding that is this share of a wanted value

// A direction that was discarded at every update can have gathered the sum of the discards. It
// seldom has, since most discards are noise that points a new way each time. On power laws and on
// spikes in noise, a sum past this multiple of λk came with variances too low by a sixth or more.
constexpr double most_discards_for_last = 2;

// Zeroes what is rounding error, and stops at the value that passes the share.
void trim(Findings& found, const Request& request, double zero) {
  Vector& values = found.values;
  double sum = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (values[i] <= zero || i >= request.rank) values[i] = 0;
    if (i > 0) values[i] = std::min(values[i], values[i - 1]);
    sum += values[i];
    if (request.share > 0 && sum > request.share * request.trace) values.resize(i + 1);
  }
  found.vectors.keep_columns(std::ssize(values));
}

double unless_rounding(double unexplained, const Findings& found, const Request& request,
                       double zero) {
  const Index k = found.vectors.cols();
  const bool is_any_left = k < std::min(found.vectors.rows(), request.rank);
  return is_any_left && unexplained > (1 + std::sqrt(k)) * zero ? unexplained : 0;
}

// The diagonal of S − FFᵀ. Nothing of a giant is lost, and the difference would be its rounding.
Vector lost_diagonal(In<double> F, Vector diagonal, const GiantColumns& giants) {
  for (Index i = 0; i < F.cols(); ++i)
    for (Index j = 0; j < F.rows(); ++j) diagonal[j] -= F(j, i) * F(j, i);
  for (const Index j : giants.columns) diagonal[j] = 0;
  return diagonal;
}

// A giant that others repeat, to within rounding that could hide a variance of `value`.
std::optional<Index> repeated_giant(In<double> F, const GiantColumns& giants, double value) {
  Matrix<double> rows(giants.count(), F.cols());
  std::vector<Index> order(giants.count());
  for (Index i = 0; i < giants.count(); ++i) {
    copy(F.row_range(giants.columns[i], 1), rows.row_range(i, 1));
    order[i] = i;
  }
  separate_giants(rows, order);
  for (Index i = 0; i < giants.count(); ++i) {
    const double its_own = i < F.cols() ? rows(i, i) * rows(i, i) : 0;
    const double blur = zero_level(giants.sizes[i]);
    if (blur > harmful_blur * std::max({its_own, value, giants.ordinary_size}))
      return giants.columns[i];
  }
  return {};
}

}  // namespace

Findings scatter_findings(In<double> S, Request request, Workers& workers) {
  request.tol = scatter_tol;
  Report report = solve_scatter(S, request, workers);
  Findings found{.values = std::move(report.values),
                 .vectors = std::move(report.vectors),
                 .unexplained = report.unexplained,
                 .blurring_column = report.blurring_column};
  trim(found, request, 0);
  return found;
}

Findings factor_findings(Workers& workers, In<double> F, Index width, double discarded,
                         const Request& request) {
  const Vector &diagonal = request.diagonal, all_values = factor_values(F);
  const GiantColumns giants(diagonal, width);
  Vector ordinary = diagonal;
  for (const Index j : giants.columns) ordinary[j] = 0;
  const double zero = zero_level(sum_of(ordinary));

  Findings found{.values = all_values, .vectors = Matrix<double>(F.rows(), request.count)};
  found.values.resize(request.count);
  const Index known = std::min(F.cols(), request.count);
  copy(F.col_range(0, known), found.vectors.col_range(0, known));
  trim(found, request, zero);
  normalize_columns(found.vectors);
  Random random(request.seed);
  orthonormalize(workers, found.vectors, random);

  // S − FFᵀ has no negative eigenvalue, so its trace bounds its largest, and that bounds how far
  // each eigenvalue of S is above FFᵀ's (Weyl).
  const Vector lost = lost_diagonal(F, diagonal, giants);
  const Index reported = std::min(F.cols(), found.vectors.cols());
  const double spare = std::reduce(all_values.begin() + reported, all_values.end());
  found.shortfall = sum_of(lost) > zero ? sum_of(lost) : 0;
  found.unexplained = unless_rounding(sum_of(lost) + spare, found, request, zero);

  const double first = found.values.front(), last = found.values.back();
  found.may_miss_components = discarded > std::min(first, most_discards_for_last * last) + zero;
  for (Index j = 0; j < F.rows(); ++j)  // a column that is mostly lost, and should have counted
    if (lost[j] > std::max(last, diagonal[j] / 2) && diagonal[j] > 0x1p-52 * zero)
      found.may_miss_components = true;
  found.blurring_column = repeated_giant(F, giants, last);
  return found;
}

Findings neuron_findings(In<double> W, const Vector& scatters, const Request& request) {
  std::vector<Index> order(W.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return scatters[i]; });
  // Each sum follows its own neuron's path, so together they can pass the trace.
  const double excess = std::max(sum_of(scatters) / request.trace, 1.0);

  Findings found{.vectors = Matrix<double>(W.rows(), W.cols())};
  for (Index i = 0; i < W.cols(); ++i) {
    found.values.push_back(scatters[order[i]] / excess);
    copy(W.col_range(order[i], 1), found.vectors.col_range(i, 1));
  }
  const double zero = zero_level(request.trace);
  trim(found, request, zero);
  found.unexplained = unless_rounding(request.trace - sum_of(found.values), found, request, zero);
  found.shortfall = request.trace - found.values.front();
  for (Index i = 1; i < found.vectors.cols(); ++i)  // the i-th of any spectrum is under trace/i
    found.shortfall = std::max(found.shortfall, request.trace / (i + 1) - found.values[i]);
  return found;
}

}  // namespace hebbpca
