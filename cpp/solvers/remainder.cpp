#include "solvers/remainder.hpp"

#include "operators/composed.hpp"

namespace hebbpca {
namespace {

// A column is explained if the pairs leave less than this share of its variation.
constexpr double unexplained_share = 1e-3;

// ‖Pe_j‖² = 1 − Σ_i V_ji² for each column j. That difference is only accurate to rounding, so where
// a column is large enough for this to matter, its axis e_j is projected instead.
Vector shares_outside(Problem& problem, In<double> V) {
  const Vector& diagonal = problem.request.diagonal;
  Vector shares(problem.n, 1);
  for (Index i = 0; i < V.cols(); ++i)
    for (Index j = 0; j < problem.n; ++j) shares[j] -= V(j, i) * V(j, i);

  constexpr double cancelled = 1e-8;  // √ε: a smaller share has lost half its digits
  double of_others = 0;
  for (Index j = 0; j < problem.n; ++j) {
    if (shares[j] < cancelled) shares[j] = 0;
    of_others += shares[j] * diagonal[j];
  }
  std::vector<Index> columns;
  for (Index j = 0; j < problem.n; ++j)
    if (shares[j] == 0 && cancelled * diagonal[j] > of_others) columns.push_back(j);
  if (columns.empty()) return shares;

  Matrix<double> axes(problem.n, std::ssize(columns));
  for (Index i = 0; i < axes.cols(); ++i) axes(columns[i], i) = 1;
  Projected outside(problem.data, V, 0, problem.workers);
  const Vector lengths = column_norms(outside.projected(std::move(axes)));
  for (std::size_t i = 0; i < columns.size(); ++i) shares[columns[i]] = lengths[i] * lengths[i];
  return shares;
}

}  // namespace

Remainder::Remainder(Problem& problem, const Report& report, Index count) {
  const Request& request = problem.request;
  const View<const double> V = report.vectors.col_range(0, count);
  const Vector shares = shares_outside(problem, V);
  const Vector& diagonal = request.diagonal;
  for (Index j = 0; j < problem.n; ++j) {
    column_size += shares[j] * diagonal[j];
    if (!request.resolution.empty()) resolution += shares[j] * request.resolution[j];
    if (shares[j] * diagonal[j] > shares[largest_column_] * diagonal[largest_column_])
      largest_column_ = j;
  }

  // The diagonal of PSP is S_jj − Σ_i λ_i·V_ji². A residual r leaves λ wrong by about r²·λ.
  Vector left = diagonal, errors(problem.n);
  for (Index i = 0; i < count; ++i)
    for (Index j = 0; j < problem.n; ++j) {
      const double part = report.values[i] * V(j, i) * V(j, i);
      left[j] -= part;
      errors[j] += part * report.residuals[i] * report.residuals[i];
    }

  const Vector& spreads = request.spreads.empty() ? diagonal : request.spreads;
  for (Index j = 0; j < problem.n; ++j) {
    // The entry is also at most ‖Pe_j‖²·B. For a huge column that is less than the error above.
    const double error = errors[j] + problem.rounding_level(diagonal[j]);
    const double most = shares[j] * column_size;
    if (error < most) trace += left[j];
    trace_error += std::min(error, most);

    const bool may_be_unexplained =
        std::min(left[j] + error, most) > unexplained_share * spreads[j];
    if (spreads[j] > 0 && may_be_unexplained)
      smallest_spread_ = std::min(smallest_spread_, spreads[j]);
  }
  if (!request.is_trace_known) trace_error = column_size;
  trace = std::max(trace, 0.0);
}

}  // namespace hebbpca
