// What every solver is given, and what it returns. Solvers find the largest eigenvalues of a
// symmetric operator S, and their vectors. The caller scales S so that its norm is near 1.
#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "linalg/tall.hpp"
#include "operators/interfaces.hpp"
#include "solvers/estimates.hpp"
#include "steps.hpp"

namespace hebbpca {

enum class Solver { automatic, hebb, oja, sanger, lanczos, exact };

// The approximations that a test imposes, where the planner would not take them on so small an
// input.
struct ForcedPlan {
  Precision precision;  // or the next finer one that the operator and the solver have
  bool may_drift;
};

struct Request {
  // What is wanted
  Index count = 1;   // how many components, or the most if there is a share
  double share = 0;  // if not 0, stop at the component that takes Σλ past this share of the trace
  double tol = 1e-8;
  // If rounding error passes this share of a wanted value, it is worth more reads of the data.
  double harmful_share = 1e-5;

  // What is known of S
  double trace = 1;
  bool is_trace_known = true;  // if not, `trace` is an estimate of the norm of S
  bool is_definite = true;     // whether S has no negative eigenvalue
  Index rank = std::numeric_limits<Index>::max();  // S has no more nonzero eigenvalues
  double roundoff = 0x1p-52;                       // of its most accurate product
  // These have an entry for each column, or none if they are not known.
  Vector diagonal{};    // of S, with 0 for a constant column
  Vector spreads{};     // the diagonal that S would have if the columns were centred
  Vector resolution{};  // the scatter that rounding in the stored values can account for

  // How to solve
  Index max_iter = 1000;
  bool fixed_iterations = false;  // run all of max_iter
  View<const double> init{};      // starting vectors, if any
  Step step = Step::adaptive;
  double learning_rate = 0.1;
  double memory = 1e18;  // bytes that the workspace may take
  std::uint64_t seed = 0;
  std::function<void(Index iteration, double residual)> progress{};
  std::optional<ForcedPlan> forced{};
};

struct Solution {
  Matrix<double> vectors;
  Estimates estimates;
  // False if these may not be the leading pairs: two coincide, or a larger eigenvalue was missed.
  bool leading = true;
  // Whether the solver has ruled out a larger eigenvalue that it never saw.
  bool searched = false;
};

// A request for an operator, with the work that has been spent on it so far.
class Problem {
 public:
  Problem(Operator& rows, Request wanted, Workers& team)
      : data(rows),
        capabilities(rows.capabilities()),
        request(std::move(wanted)),
        workers(team),
        random(request.seed),
        n(rows.n_features()),
        zero(rounding_level(request.trace + capabilities.subtracted)) {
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

  // The products' arithmetic cannot tell an eigenvalue of at most this from 0, at this scale of S.
  double rounding_level(double scale) const {
    return zero_level(scale) * request.roundoff / 0x1p-52;
  }

  // How many of these descending eigenvalues are wanted, with the guards. If the values fall short
  // of the share, the result is more than their count.
  Index wanted(const Vector& values) const;

  Vector residuals(const Estimates& estimates) const {
    return relative_residuals(estimates, zero, request.tol);
  }
  bool meets_tol(const Estimates& estimates) const;
  Index first_past_tol(const Estimates& estimates) const;  // or the number of pairs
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
  Index guards = 0;                      // pairs to find beyond those that the request wants
  std::unique_ptr<FormedMatrix> formed;  // S, if the exact solver has formed it in float64
};

// The first `count` of the eigenpairs.
Solution leading_part(Solution found, Index count);

// With the largest value first. Values that agree within their errors can come in either order.
Solution sorted(Solution found);

}  // namespace hebbpca
