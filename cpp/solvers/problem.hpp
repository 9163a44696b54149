// What every solver is given, and what it returns. Solvers find the leading eigenpairs of the
// scatter S = ZᵀZ, whose trace the frame's gain has brought near 1.
#pragma once

#include <functional>

#include "linalg/tall.hpp"
#include "operators/operator.hpp"
#include "solvers/estimates.hpp"
#include "solvers/steps.hpp"

namespace hebbpca {

enum class Solver { automatic, hebb, oja, sanger, lanczos, exact };

struct Request {
  Index count = 1;   // how many components, or the most if there is a share
  double share = 0;  // if not 0, stop at the component that takes Σλ past this share of the trace
  double trace = 1;
  double tol = 1e-8;
  Index max_iter = 1000;
  bool fixed_iterations = false;  // run all of max_iter
  View<const double> init{};      // starting vectors, if any
  Step step = Step::adaptive;
  double learning_rate = 0.1;
  double memory = 1e18;  // bytes that the workspace may take
  std::uint64_t seed = 0;
  std::function<void(Index iteration, double residual)> progress{};
};

struct Solution {
  Matrix<double> vectors;
  Estimates estimates;
  // False if small residuals are not enough: the vectors repeat, or pass over a larger eigenvalue.
  bool leading = true;
};

class Problem {
 public:
  Problem(Source& data, const Frame& seen_in, Request wanted, Workers& team)
      : source(data),
        frame(seen_in),
        request(std::move(wanted)),
        workers(team),
        random(request.seed),
        n(data.n_features()) {}

  Matrix<double> hebbian(In<double> W, Precision precision = Precision::float64) {
    checkpoint();
    ++passes;
    return source.hebbian(frame, W, precision);
  }

  Matrix<double> random_vectors(Index count);

  // How many of these descending eigenvalues are wanted; more than there are, if they fall short.
  Index wanted(const Vector& values) const;

  Vector residuals(const Estimates& estimates) const {
    return relative_residuals(estimates, request.trace, request.tol);
  }
  bool meets_tol(const Estimates& estimates) const;
  bool is_solved(const Solution& found) const {
    return found.leading && meets_tol(found.estimates);
  }
  Index iterations_left() const { return request.max_iter - iterations; }

  // Adds to the history, and tells the user.
  void record(const Estimates& estimates);

  // Throws a std::bad_alloc that gives the size and the remedy, before any work that cannot fit.
  void require_memory(double bytes) const;

  Source& source;
  const Frame& frame;
  Request request;
  Workers& workers;
  Random random;
  Index n, iterations = 0, passes = 0;
  History history;
};

// What rounding in the products adds to ‖Sv − λv‖, unseen by a solver that trusts them.
inline double rounding_error(Precision precision, double largest_value, double value) {
  return precision == Precision::float32 ? 0x1p-22 * (largest_value + 2 * value)
                                         : 0x1p-51 * largest_value;
}

// The first `count` of the eigenpairs.
Solution leading_part(Solution found, Index count);

}  // namespace hebbpca
