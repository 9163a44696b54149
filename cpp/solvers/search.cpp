#include "solvers/search.hpp"

#include "operators/composed.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/planning/cost_model.hpp"

namespace hebbpca {
namespace {

constexpr Index search_width = 8, most_search_steps = 2000;

// V with u in its place by size, and without its last column.
Matrix<double> with_inserted(In<double> V, const Vector& values, In<double> u, double value) {
  const Index place = std::ranges::count_if(values, [&](double other) { return other >= value; });
  const Matrix<double> leading = side_by_side(V.col_range(0, place), u);
  return side_by_side(leading, V.col_range(place, V.cols() - place - 1));
}

}  // namespace

Matrix<double> search_outside(Problem& problem, Solution& found) {
  const Request& request = problem.request;
  const Vector& values = found.estimates.values;
  found.searched = found.vectors.cols() == problem.n || problem.exhausts_trace(found.estimates);
  if (found.searched) return {};

  Matrix<double> V = found.vectors.clone();
  orthonormalize(problem.workers, V, problem.random);
  Projected outside(problem.data, V, values[0], problem.workers);
  // This trace is only an upper bound, so the test for an exhausted trace cannot end the search.
  Problem search(outside,
                 {.tol = request.tol,
                  .trace = request.trace,
                  .is_trace_known = request.is_trace_known,
                  .is_definite = request.is_definite,
                  .max_iter = most_search_steps,
                  .memory = request.memory,
                  .seed = problem.random()},
                 problem.workers);
  search.zero = problem.zero;
  const double ceiling = values.back() * (1 + 2 * request.tol) + 2 * problem.zero;
  const double float32_error =
      search.capabilities.rounding_error(Precision::float32, ceiling, ceiling).worst;
  const bool float32_suffices = float32_error < request.tol * ceiling;
  const Approximations approximations{float32_suffices ? fastest_precision(search)
                                                       : Precision::float64};
  const Start start = Start::random(std::min(search_width, problem.n));
  const Solution largest =
      block_lanczos(search, start, approximations, {.ceiling = ceiling}).value_or(Solution());
  problem.passes += search.passes;

  const double value = largest.estimates.values[0];
  found.leading = found.searched = largest.searched && value <= ceiling;
  if (value <= ceiling) return {};
  return with_inserted(V, values, largest.vectors, value);
}

}  // namespace hebbpca
