#include "solvers/lanczos.hpp"

#include <cmath>

#include "solvers/krylov_basis.hpp"
#include "solvers/planning/cost_model.hpp"

namespace hebbpca {
namespace {

class LanczosRun {
 public:
  LanczosRun(Problem& problem, const Start& start, Shortcuts shortcuts, double budget)
      : problem_(problem),
        request_(problem.request),
        shortcuts_(shortcuts),
        budget_(budget),
        p_(start.width),
        k_(problem.wanted({})),
        tol_(request_.tol),
        reached_(tol_),
        is_random_(start.given.cols() == 0),
        hidden_(problem.n, p_),
        basis_(problem, start, basis_capacity(problem, k_, p_), shortcuts) {}

  std::optional<Solution> run() {
    for (Index steps = 1, wait = 0;; ++steps) {
      basis_.extend();
      ++problem_.iterations;
      const bool last = problem_.iterations_left() <= 0;
      if (wait-- > 0 && !last && !basis_.is_full() && !basis_.is_complete()) continue;

      const Eigenpairs ritz = basis_.ritz_pairs();
      k_ = problem_.wanted(ritz.values);
      const Index found = std::min(k_, basis_.size());
      Estimates estimates = basis_.estimates(ritz, found);
      const Index missing = k_ - count_settled(estimates);
      problem_.record(estimates);
      if (is_under_ceiling(ritz))
        return Solution{.vectors = {}, .estimates = std::move(estimates), .searched = true};

      const bool can_search = is_random_ && rounding(ritz.values, found - 1) <
                                                margins(ritz, hiding_margin(request_.tol)).back();
      const bool may_end = missing == 0 && (last || !request_.fixed_iterations);
      const bool may_hide = can_search && may_end && may_hide_values(ritz, estimates);
      const bool settled = may_end && !may_hide;
      if (settled) reached_ = tol_;
      // Values that a loose tolerance cannot tell apart are seldom copies. A few steps will show.
      if (settled && !last && tol_ > 1e-4 && may_hide_copies(estimates.values))
        tol_ = std::max(tol_ / 10, 1e-4);
      else if (last || settled)
        return Solution{.vectors = basis_.vectors(ritz, found),
                        .estimates = std::move(estimates),
                        .leading = found == k_ && !may_hide,
                        .searched = can_search && settled};

      const double step_cost = lanczos_step_cost(problem_, p_, basis_.size(), shortcuts_.precision);
      if (step_cost * steps_to_go(problem_, ritz.values, k_, p_, steps) > budget_) return {};
      wait = steps_to_next_check(missing, steps, step_cost) - 1;
      make_room(ritz);
    }
  }

  // A block of p columns is only sure to find p copies of an eigenvalue. More may be hiding where
  // p values agree, which matters if a smaller value was accepted after them.
  bool may_hide_copies(const Vector& values) const {
    const double zero = problem_.zero;
    for (Index first = 0; first + p_ < std::ssize(values); ++first) {
      const double top = values[first];
      if (values[first + p_ - 1] >= top * (1 - 10 * reached_) - 2 * zero &&
          values.back() < top * (1 - request_.tol) - zero)
        return true;
    }
    return false;
  }

 private:
  // What the shortcuts add to the error of the i-th pair.
  double rounding(const Vector& values, Index i) const {
    return problem_.capabilities.rounding_error(shortcuts_.precision, values[0],
                                                std::abs(values[i])) +
           16 * shortcuts_.drift * values[0];
  }

  // A share of each wanted Ritz value, or what float64 can resolve.
  Vector margins(const Eigenpairs& ritz, double share) const {
    Vector widths(std::min(k_, basis_.size()));
    for (Index i = 0; i < std::ssize(widths); ++i)
      widths[i] = std::max(share * ritz.values[i], 2 * problem_.zero);
    return widths;
  }

  bool may_hide_values(const Eigenpairs& ritz, const Estimates& estimates) const {
    if (problem_.exhausts_trace(estimates)) return false;
    const Cycle cycle = basis_.cycle(ritz);
    return !hidden_.rules_out_all(margins(ritz, hiding_margin(request_.tol)), cycle) ||
           hidden_.may_blend(margins(ritz, request_.tol), cycle);
  }

  bool is_under_ceiling(const Eigenpairs& ritz) const {
    const std::optional<double>& ceiling = problem_.ceiling;
    return ceiling && ritz.values[0] < *ceiling && hidden_.rules_out(*ceiling, basis_.cycle(ritz));
  }

  // Adds the products' rounding to the errors, and counts the pairs that need no more work.
  Index count_settled(Estimates& estimates) const {
    Index settled = 0;
    for (std::size_t i = 0; i < estimates.values.size(); ++i) {
      const double value = estimates.values[i];
      const double allowed = std::max(tol_ * value, problem_.zero);
      const double unseen = rounding(estimates.values, i);
      // Where rounding takes most of the allowance, a float64 product will have the last word.
      const double target =
          unseen < 0.8 * allowed ? allowed - unseen : std::max(allowed / 2, unseen / 64);
      settled += estimates.errors[i] <= 0.999 * target ? 1 : 0;
      estimates.errors[i] += unseen;
    }
    return settled;
  }

  // Solving T can cost more than a step. Pairs settle no faster than one a column.
  Index steps_to_next_check(Index missing, Index steps, double step_cost) const {
    const double check_cost = ritz_pairs_cost(problem_, basis_.size());
    if (check_cost < std::max(2e-4, step_cost / 50)) return 1;
    const Index surely_needed = std::min(missing / p_, std::max(steps / 3, Index{1}));
    const double worth_a_check = std::min(check_cost / step_cost, steps / 2.0);
    return std::max({Index{1}, surely_needed, static_cast<Index>(worth_a_check)});
  }

  void make_room(const Eigenpairs& ritz) {
    if (basis_.is_complete()) return restart(ritz, std::max(k_, p_));
    if (basis_.is_full()) basis_.reserve(basis_capacity(problem_, k_, p_));
    if (basis_.is_full()) restart(ritz, k_ + (basis_.size() - k_) / 3);
  }

  void restart(const Eigenpairs& ritz, Index keep) {
    if (is_random_) hidden_.restart_after(basis_.cycle(ritz));
    basis_.restart(ritz, keep);
  }

  Problem& problem_;
  const Request& request_;
  Shortcuts shortcuts_;
  double budget_;
  Index p_, k_;
  double tol_, reached_;  // aimed at, and last met
  bool is_random_;        // the start
  HiddenValues hidden_;
  KrylovBasis basis_;
};

}  // namespace

std::optional<Solution> block_lanczos(Problem& problem, const Start& start, Shortcuts shortcuts,
                                      double budget) {
  for (Start block = start;;) {
    LanczosRun lanczos(problem, block, shortcuts, budget);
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
