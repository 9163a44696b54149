#include "solvers/problem.hpp"

#include <cstdio>
#include <new>

namespace hebbpca {
namespace {

struct WorkspaceTooLarge : std::bad_alloc {
  char message[256] = {};
  const char* what() const noexcept override { return message; }
};

}  // namespace

void Problem::require_memory(double bytes) const {
  if (bytes <= request.memory) return;
  WorkspaceTooLarge error;
  std::snprintf(error.message, sizeof error.message,
                "This fit needs a workspace of %.1f GB, and the process can have %.1f GB. Ask for "
                "fewer components (n_components), with solver='auto' or 'lanczos'.",
                bytes / 1e9, request.memory / 1e9);
  throw WorkspaceTooLarge(error);
}

Matrix<double> Problem::random_vectors(Index count) {
  auto W = Matrix<double>::uninitialized(n, count);
  randomize(W, random);
  return W;
}

Index Problem::wanted(const Vector& values) const {
  if (request.share == 0) return std::min(request.count + guards, n);
  Index count = 0;
  for (double sum = 0; count < std::ssize(values); ++count) {
    sum += values[count];
    if (sum > request.share * request.trace) break;
  }
  return std::min(std::min(count + 1, request.count) + guards, n);
}

bool Problem::meets_tol(const Estimates& estimates) const {
  return std::ranges::all_of(residuals(estimates), [&](double r) { return r <= request.tol; });
}

Index Problem::first_past_tol(const Estimates& estimates) const {
  const Vector all = residuals(estimates);
  return std::ranges::find_if(all, [&](double r) { return r > request.tol; }) - all.begin();
}

bool Problem::exhausts_trace(const Estimates& estimates) const {
  if (!request.is_trace_known || !request.is_definite) return false;
  const double unexplained = request.trace - sum_of(estimates.values) + sum_of(estimates.errors);
  return unexplained <= estimates.values.back() * (1 + request.tol) + zero;
}

void Problem::record(const Estimates& estimates) {
  history.push_back({iterations, passes, estimates.values, residuals(estimates)});
  if (request.progress) request.progress(iterations, std::ranges::max(history.back().residuals));
}

Solution leading_part(Solution found, Index count) {
  count = std::min(count, found.vectors.cols());
  found.vectors.keep_columns(count);
  found.estimates.values.resize(count);
  found.estimates.errors.resize(count);
  return found;
}

Solution sorted(Solution found) {
  if (std::ranges::is_sorted(found.estimates.values, std::greater())) return found;
  const Matrix<double> vectors = found.vectors.clone();
  const Estimates estimates = found.estimates;
  std::vector<Index> order(estimates.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return estimates.values[i]; });
  for (Index i = 0; i < std::ssize(order); ++i) {
    copy(vectors.col_range(order[i], 1), found.vectors.col_range(i, 1));
    found.estimates.values[i] = estimates.values[order[i]];
    found.estimates.errors[i] = estimates.errors[order[i]];
  }
  return found;
}

}  // namespace hebbpca
