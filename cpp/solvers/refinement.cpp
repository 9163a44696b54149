#include "solvers/refinement.hpp"

#include <cmath>

namespace hebbpca {
namespace {

// Rounding errors usually cancel. On data with few distinct values they can all lean one way
// through a float32 sum of a few hundred terms, and reach this many times the usual allowance.
constexpr double worst_case = 32;

constexpr Index probes = 4;

// Replaces some pairs' estimates. True if none had claimed too small an error.
bool measure(Problem& problem, Solution& found, Index first, Index end) {
  if (first >= end) return true;
  const View<double> V = found.vectors.col_range(first, end - first);
  const Estimates measured = rayleigh_estimates(V, problem.hebbian(V));
  auto& [values, errors] = found.estimates;
  bool held = true;
  for (Index i = 0; i < V.cols(); ++i) {
    const double shift = measured.values[i] - values[first + i];
    held = held && std::hypot(measured.errors[i], shift) <= errors[first + i];
    values[first + i] = measured.values[i];
    errors[first + i] = measured.errors[i];
  }
  return held;
}

}  // namespace

void check_in_float64(Problem& problem, Solution& found, Precision precision) {
  Estimates& estimates = found.estimates;
  if (std::ranges::max(problem.residuals(estimates)) > 1000 * problem.request.tol) return;
  const Index k = found.vectors.cols(), first_failed = problem.first_past_tol(estimates);

  // Pairs that meet tol even in the worst case need no check, and report that case.
  Estimates worst = estimates;
  for (Index i = 0; i < k && precision == Precision::float32; ++i)
    worst.errors[i] += worst_case * problem.capabilities.rounding_error(precision, worst.values[0],
                                                                        worst.values[i]);
  const Index first_unsure = problem.first_past_tol(worst);
  std::copy_n(worst.errors.begin(), first_unsure, estimates.errors.begin());

  // The smallest values suffer most. If their claims hold, the others' are taken to.
  const Index first_probed = std::min(first_failed, std::max(first_unsure, k - probes));
  if (!measure(problem, found, first_probed, k))
    measure(problem, found, first_unsure, first_probed);

  if (!problem.history.empty()) problem.history.pop_back();
  problem.record(estimates);
}

}  // namespace hebbpca
