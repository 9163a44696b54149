#include "solvers/lanczos.hpp"

#include <cmath>

#include "solvers/krylov_basis.hpp"
#include "solvers/planning/cost_model.hpp"

namespace hebbpca {
namespace {

// One run at a fixed width of block: extend the basis, test the Ritz pairs, and restart if it is
// full.
class LanczosRun {
 public:
  LanczosRun(Problem& problem, const Start& start, Approximations approximations,
             const Limits& limits)
      : problem_(problem),
        request_(problem.request),
        approximations_(approximations),
        limits_(limits),
        p_(start.width),
        k_(problem.wanted({})),
        target_tol_(request_.tol),
        reached_tol_(request_.tol),
        has_random_start_(start.given.cols() == 0),
        hidden_(problem.n, p_),
        basis_(problem, start, basis_capacity(problem, k_, p_), approximations) {}

  std::optional<Solution> run() {
    for (Index steps_to_take = 1;;) {
      extend(steps_to_take);
      const Eigenpairs ritz = basis_.ritz_pairs();
      if (std::optional<Solution> found = test(ritz)) return found;
      if (step_cost() * steps_to_go(problem_, ritz.values, k_, p_, steps_) > limits_.budget)
        return {};
      steps_to_take = steps_to_next_test();
      make_room(ritz);
    }
  }

  // A block of p columns is only sure to find p copies of an eigenvalue. More may be hiding where
  // p values agree, which matters if a smaller value was accepted after them.
  bool may_hide_copies(const Vector& values) const {
    const double zero = problem_.zero;
    for (Index first = 0; first + p_ < std::ssize(values); ++first) {
      const double top = values[first], size = std::abs(top);
      if (values[first + p_ - 1] >= top - 10 * reached_tol_ * size - 2 * zero &&
          values.back() < top - request_.tol * size - zero)
        return true;
    }
    return false;
  }

 private:
  bool is_last_step() const { return problem_.iterations_left() <= 0; }

  // Takes `count` steps, or fewer if the basis or the iterations run out.
  void extend(Index count) {
    do {
      basis_.extend();
      ++steps_;
      ++problem_.iterations;
    } while (--count > 0 && !is_last_step() && !basis_.is_full() && !basis_.is_complete());
  }

  // The solution, if the run should end with these Ritz pairs.
  std::optional<Solution> test(const Eigenpairs& ritz) {
    k_ = problem_.wanted(ritz.values);
    const Index found = std::min(k_, basis_.size());
    Estimates estimates = basis_.estimates(ritz, found);
    unconverged_ = k_ - count_converged(estimates);
    for (Index i = 0; i < found; ++i) estimates.errors[i] += approximation_error(ritz.values, i);
    problem_.record(estimates);
    if (is_under_ceiling(ritz))
      return Solution{.vectors = {}, .estimates = std::move(estimates), .searched = true};

    const bool last = is_last_step();
    const bool may_end = unconverged_ == 0 && (last || !request_.fixed_iterations);
    // The test for hidden eigenvalues needs a random start, and products finer than its margin.
    const double last_margin = margins(ritz, hiding_margin(request_.tol)).back();
    const bool can_search =
        has_random_start_ && approximation_error(ritz.values, found - 1) < last_margin;
    const bool may_hide = can_search && may_end && may_hide_values(ritz, estimates);
    const bool converged = may_end && !may_hide;
    if (converged) reached_tol_ = target_tol_;
    if (!last && (!converged || tighten_if_values_agree(estimates.values))) return {};
    return Solution{.vectors = basis_.vectors(ritz, found),
                    .estimates = std::move(estimates),
                    .leading = found == k_ && !may_hide,
                    .searched = can_search && converged};
  }

  // Values that agree within a loose tolerance are seldom true copies. A few more steps separate
  // them, and cost less than a new run with a wider block. Returns whether the run should go on.
  bool tighten_if_values_agree(const Vector& values) {
    constexpr double tightest = 1e-4;
    if (target_tol_ <= tightest || !may_hide_copies(values)) return false;
    target_tol_ = std::max(target_tol_ / 10, tightest);
    return true;
  }

  // What float32 and the drift from orthogonality add to the error of the i-th pair.
  double approximation_error(const Vector& values, Index i) const {
    const double largest = std::abs(values[0]), value = std::abs(values[i]);
    return problem_.capabilities.rounding_error(approximations_.precision, largest, value).usual +
           16 * approximations_.drift * largest;
  }

  // The half-width of an interval about each wanted Ritz value θ: share·|θ|, but at least the
  // rounding level. A known trace can show that nothing is left near 0; without one, that takes a
  // wider margin.
  Vector margins(const Eigenpairs& ritz, double share) const {
    const double least = (request_.is_trace_known ? 2 : 100) * problem_.zero;
    Vector widths(std::min(k_, basis_.size()));
    for (Index i = 0; i < std::ssize(widths); ++i)
      widths[i] = std::max(share * std::abs(ritz.values[i]), least);
    return widths;
  }

  bool may_hide_values(const Eigenpairs& ritz, const Estimates& estimates) const {
    if (problem_.exhausts_trace(estimates)) return false;
    const Cycle cycle = basis_.cycle(ritz);
    return !hidden_.rules_out_all(margins(ritz, hiding_margin(request_.tol)), cycle) ||
           hidden_.may_mix_eigenvectors(margins(ritz, request_.tol), cycle);
  }

  bool is_under_ceiling(const Eigenpairs& ritz) const {
    const std::optional<double>& ceiling = limits_.ceiling;
    return ceiling && ritz.values[0] < *ceiling && hidden_.rules_out(*ceiling, basis_.cycle(ritz));
  }

  // The pairs that need no more steps.
  Index count_converged(const Estimates& estimates) const {
    Index converged = 0;
    for (Index i = 0; i < std::ssize(estimates.values); ++i) {
      const double allowed = std::max(target_tol_ * std::abs(estimates.values[i]), problem_.zero);
      const double rounding = approximation_error(estimates.values, i);
      // If the approximations' error takes most of what is allowed, more steps cannot prove the
      // pair. The run then stops at a small part of that error, and refinement measures it in
      // float64.
      const double target =
          rounding < 0.8 * allowed ? allowed - rounding : std::max(allowed / 2, rounding / 64);
      converged += estimates.errors[i] <= 0.999 * target ? 1 : 0;
    }
    return converged;
  }

  double step_cost() const {
    return lanczos_step_cost(problem_, p_, basis_.size(), approximations_.precision);
  }

  // A test solves T, which can cost more than a step. A step adds p basis vectors, so at most p
  // more pairs can converge.
  Index steps_to_next_test() const {
    const double test_cost = ritz_pairs_cost(problem_, basis_.size());
    if (test_cost < std::max(2e-4, step_cost() / 50)) return 1;
    const Index surely_needed = std::min(unconverged_ / p_, std::max(steps_ / 3, Index{1}));
    const double worth_a_test = std::min(test_cost / step_cost(), steps_ / 2.0);
    return std::max({Index{1}, surely_needed, static_cast<Index>(worth_a_test)});
  }

  void make_room(const Eigenpairs& ritz) {
    if (basis_.is_complete()) return restart(ritz, std::max(k_, p_));
    if (basis_.is_full()) basis_.reserve(basis_capacity(problem_, k_, p_));
    if (basis_.is_full()) restart(ritz, k_ + (basis_.size() - k_) / 3);
  }

  void restart(const Eigenpairs& ritz, Index keep) {
    if (has_random_start_) hidden_.restart_after(basis_.cycle(ritz));
    basis_.restart(ritz, keep);
  }

  Problem& problem_;
  const Request& request_;
  Approximations approximations_;
  Limits limits_;
  Index p_, k_;  // the width of a block, and the number of pairs wanted
  Index steps_ = 0, unconverged_ = 0;
  double target_tol_, reached_tol_;
  bool has_random_start_;
  HiddenValues hidden_;
  KrylovBasis basis_;
};

}  // namespace

std::optional<Solution> block_lanczos(Problem& problem, const Start& start,
                                      Approximations approximations, const Limits& limits) {
  for (Start block = start;;) {
    LanczosRun lanczos(problem, block, approximations, limits);
    std::optional<Solution> found = lanczos.run();
    if (!found || !lanczos.may_hide_copies(found->estimates.values)) return found;
    const Index k = found->vectors.cols(), p = std::min(2 * block.width, k);
    if (problem.iterations_left() * p < k) {
      found->leading = false;
      return found;
    }
    block = Start::random(p);
  }
}

}  // namespace hebbpca
