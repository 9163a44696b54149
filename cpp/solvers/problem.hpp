// What every solver is given, and what it returns. Solvers find the leading eigenpairs of the
// scatter S = ZᵀZ, whose trace the frame's gain has brought near 1.
#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "linalg/tall.hpp"
#include "operators/operator.hpp"
#include "solvers/estimates.hpp"
#include "steps.hpp"

namespace hebbpca {

enum class Solver { automatic, hebb, oja, sanger, lanczos, exact };

struct Request {
  Index count = 1;   // how many components, or the most if there is a share
  double share = 0;  // if not 0, stop at the component that takes Σλ past this share of the trace
  double trace = 1;
  Vector diagonal{};  // of S, if it is known, with 0 for a constant column
  Index rank = std::numeric_limits<Index>::max();  // S has no more nonzero eigenvalues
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
  // Whether the solver has ruled out a larger eigenvalue that it never saw.
  bool searched = false;
};

class Problem {
 public:
  Problem(Operator& rows, Request wanted, Workers& team)
      : data(rows),
        capabilities(rows.capabilities()),
        request(std::move(wanted)),
        workers(team),
        random(request.seed),
        n(rows.n_features()),
        zero(zero_level(request.trace)) {
    if (capabilities.device) request.memory = std::min(request.memory, capabilities.device->memory);
  }

  Matrix<double> hebbian(In<double> W, Precision precision = Precision::float64) {
    count_pass();
    return data.hebbian(W, precision);
  }

  void count_pass() {
    checkpoint();
    ++passes;
  }

  Matrix<double> random_vectors(Index count);

  // How many of these descending eigenvalues are wanted; more than there are, if they fall short.
  Index wanted(const Vector& values) const;

  Vector residuals(const Estimates& estimates) const {
    return relative_residuals(estimates, zero, request.tol);
  }
  bool meets_tol(const Estimates& estimates) const;
  Index first_past_tol(const Estimates& estimates) const;  // or their count
  bool is_solved(const Solution& found) const {
    return found.leading && meets_tol(found.estimates);
  }

  // Whether these values leave too little of the trace for a larger one than the last.
  bool exhausts_trace(const Estimates& estimates) const;

  Index iterations_left() const { return request.max_iter - iterations; }

  // Adds to the history, and tells the user.
  void record(const Estimates& estimates);

  // Throws a std::bad_alloc that gives the size and the remedy, before any work that cannot fit.
  void require_memory(double bytes) const;

  Operator& data;
  const Capabilities capabilities;
  Request request;
  Workers& workers;
  Random random;
  const Index n;
  double zero;  // an eigenvalue of at most this cannot be told from 0
  Index iterations = 0, passes = 0;
  History history;
  std::optional<double> ceiling;  // if set, Lanczos stops once no eigenvalue can be above it
  Matrix<double> scatter;         // S, if the exact solver has formed it in float64
};

// The first `count` of the eigenpairs.
Solution leading_part(Solution found, Index count);

}  // namespace hebbpca
