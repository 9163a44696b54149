#include "solvers/deflation.hpp"

#include <cmath>

#include "operators/composed.hpp"
#include "solvers/dispatch.hpp"
#include "solvers/remainder.hpp"

namespace hebbpca {
namespace {

// A stage costs about as much as the first solve. Unless rounding harms variance that is surely
// there, it is taken only if B falls by `ample_gain`, as beside a column in units 100 times too
// large.
constexpr double ample_gain = 1e4, least_gain = 2;
constexpr double deepest = 1e-45;  // of the first trace: the least that two projections can expose
constexpr Index n_probes = 8;      // their estimate of a trace is seldom off by a factor of 3

// A warning is due if rounding passes this share of a wanted value, and could hide a whole column.
constexpr double reported_share = 1e-5;

class Deflation {
 public:
  // `whole` is the problem's operator, or its formed matrix.
  Deflation(Problem& problem, Operator& whole, Report& report)
      : problem_(problem),
        request_(problem.request),
        whole_(whole),
        report_(report),
        k_(std::ssize(report.values)),
        rank_(std::min(problem.n, request_.rank)),
        is_factored_(whole.capabilities().is_factored),
        level_(problem.zero),
        scale_(request_.trace),
        unexplained_error_(problem.zero),
        least_residuals_(k_) {}

  // Returns whether all that is wanted is resolved well enough to do no harm.
  bool run() {
    while (is_unresolved(request_.tol) && run_stage()) checkpoint();
    return !has_locked_rough_pairs_ && !is_unresolved(request_.harmful_share);
  }

  // Makes the report say what could not be resolved.
  void diagnose() {
    check_pairs({locked_, k_ - locked_});
    const double least = unexplained_error_ / std::max(reported_share, request_.tol);
    if (k_ < rank_ && report_.unexplained < least) hides_a_column(count_at_least(least), least);
    if (!limiting_column_) return;
    report_.limiting_column = limiting_column_;
    report_.converged = false;
    for (Index i = 0; i < k_; ++i)
      report_.residuals[i] = std::max(report_.residuals[i], least_residuals_[i]);
  }

 private:
  // Whether rounding passes this share of the last wanted value, or of the unexplained rest.
  bool is_unresolved(double share) const {
    share = std::max(share, request_.tol);
    const Index last = std::min(k_, rank_) - 1;
    if (last >= locked_ && share * report_.values[last] < level_) return true;
    return k_ < rank_ && share * report_.unexplained < unexplained_error_;
  }

  // Returns whether another stage could gain more.
  bool run_stage() {
    const Index count = count_lockable();
    const bool may_iterate = !request_.fixed_iterations || report_.solver == Solver::exact;
    if (count == 0 || !may_iterate) return false;

    const bool is_harmful = is_unresolved(request_.harmful_share);
    const bool uses_factor = is_harmful && is_factored_;
    const Remainder rough(problem_, report_, locked_ + count);
    const double gain = is_harmful && rough.trace > rough.trace_error ? least_gain : ample_gain;
    if (!uses_factor && gain * level_by_columns(rough) > level_) return false;
    check_pairs({locked_, count});
    if (uses_factor && is_only_rounding(rough, locked_ + count)) {
      level_ = unexplained_error_ = 0;  // nothing is hidden
      return false;
    }

    lock(count);
    const Remainder rest(problem_, report_, locked_);
    const bool is_trace_known = !uses_factor || rest.trace > 100 * rest.trace_error;
    scale_ = is_trace_known ? rest.trace + rest.trace_error : probed_trace(locked_);
    if (locked_ == k_) {
      set_unexplained(rest, 0);
      if (uses_factor && is_unresolved(request_.harmful_share)) leave_unexplained_to_the_caller();
      return false;
    }
    const double level = uses_factor ? level_by_factor(rest) : level_by_columns(rest);
    if (least_gain * level > level_) return false;
    level_ = level;
    const double explained = solve_rest(is_trace_known);
    set_unexplained(rest, explained);
    return report_.converged;
  }

  // A pair is locked if it meets tol. It is also locked if it is so large a part of this stage's
  // trace that no later stage would be much more accurate, unless it is barely above rounding.
  Index count_lockable() const {
    const double least =
        std::min(level_ / request_.tol, std::max(scale_ / ample_gain, 10 * level_));
    return std::max<Index>(count_at_least(least) - locked_, 0);
  }

  Index count_at_least(double least) const {
    return std::ranges::count_if(report_.values, [&](double value) { return value >= least; });
  }

  // ε·B. A low-rank term that was subtracted from S keeps its own rounding error.
  double level_by_columns(const Remainder& rest) const {
    const double size = rest.column_size + problem_.capabilities.subtracted;
    return problem_.rounding_level(std::max(size, deepest * request_.trace));
  }

  // ε·√(BT)/2, where `rounding_level` is 16ε. Against products in long double, on graded matrices
  // and huge means of many shapes, the error was at most ε·√(BT)/10.
  double level_by_factor(const Remainder& rest) const {
    const double size = std::max(
        {scale_, std::sqrt(rest.column_size) * std::sqrt(scale_) / 32, deepest * request_.trace});
    return std::min(problem_.rounding_level(size), level_by_columns(rest));
  }

  // Whether the data have no more rank than these first pairs, but for the rounding of their
  // values.
  bool is_only_rounding(const Remainder& rest, Index count) {
    if (rest.has_column_below(rest.resolution)) return false;
    if (rest.trace + rest.trace_error <= rest.resolution) return true;
    return rest.trace <= rest.trace_error && probed_trace(count) <= rest.resolution;
  }

  // T is the mean of wᵀSw over random w = Px (Hutchinson 1990). The error of each vector v leaves a
  // part (vᵀSw)²/λ of its own eigenvalue in wᵀSw, which is subtracted, as in a Schur complement.
  double probed_trace(Index count) {
    const View<const double> V = report_.vectors.col_range(0, count);
    const Matrix<double> W = outside(V).projected(problem_.random_vectors(n_probes));
    const Matrix<double> H = whole_.hebbian(W, Precision::float64);
    count_passes(1);
    const Matrix<double> overlaps = inner_products(problem_.workers, V, H);
    double sum = dot(W.data(), H.data(), W.size());
    for (Index probe = 0; probe < n_probes; ++probe)
      for (Index i = 0; i < count; ++i) sum -= std::pow(overlaps(i, probe), 2) / report_.values[i];
    constexpr double variance_of_an_entry = 1.0 / 3;
    return std::abs(sum) / n_probes / variance_of_an_entry;
  }

  // One step of the power method shrinks a vector's error along each smaller eigenvector by the
  // ratio of their values. So what the projection leaves of it is small beside each of those.
  void lock(Index count) {
    const View<const double> earlier = report_.vectors.col_range(0, locked_);
    const View<double> V = report_.vectors.col_range(locked_, count);
    const Matrix<double> H = outside(earlier).hebbian(V, Precision::float64);
    count_passes(1);
    std::ranges::copy(rayleigh_estimates(V, H).values, report_.values.begin() + locked_);
    copy(H, V);
    normalize_columns(V);
    orthonormalize(problem_.workers, V, problem_.random, earlier);
    locked_ += count;
    const double least = level_ / std::max(request_.harmful_share, request_.tol);
    has_locked_rough_pairs_ = has_locked_rough_pairs_ || report_.values[locked_ - 1] < least;
  }

  // Replaces the pairs after the locked ones, and returns the sum of their values.
  double solve_rest(bool is_trace_known) {
    const View<const double> V = report_.vectors.col_range(0, locked_);
    Projected rest = outside(V);
    Problem stage(rest,
                  {.count = k_ - locked_,
                   .tol = request_.tol,
                   .trace = std::max(scale_, level_),
                   .is_trace_known = is_trace_known,
                   .max_iter = std::max(request_.max_iter, Request().max_iter),
                   .memory = request_.memory,
                   .seed = problem_.random()},
                  problem_.workers);
    stage.zero = level_;
    Solver solver = Solver::automatic;
    Solution solution = run_solver(stage, solver);
    Report found = report_of(stage, solver, std::move(solution));
    count_passes(found.passes);

    // A vector of value 0 may have come from the span of the locked ones.
    orthonormalize(problem_.workers, found.vectors, problem_.random, V);
    for (Index i = 0; i < found.vectors.cols(); ++i) {
      const bool is_noise = found.values[i] <= resolution_along(found.vectors.col(i));
      report_.values[locked_ + i] = is_noise ? 0 : found.values[i];
      report_.residuals[locked_ + i] = found.residuals[i];
    }
    copy(found.vectors, report_.vectors.col_range(locked_, found.vectors.cols()));
    report_.converged = found.converged;
    return sum_of(found.values);
  }

  // The value that the rounding of the stored data could give to the unit vector v.
  double resolution_along(const double* v) const {
    double sum = 0;
    for (std::size_t j = 0; j < request_.resolution.size(); ++j)
      sum += request_.resolution[j] * v[j] * v[j];
    return std::min(sum, problem_.zero);
  }

  void set_unexplained(const Remainder& rest, double explained) {
    unexplained_error_ = rest.trace_error + (locked_ < k_ ? k_ * level_ : 0);
    const double left = rest.trace - explained;
    const bool is_any_left = k_ < rank_ && report_.values.back() > 0 && left > unexplained_error_;
    report_.unexplained = is_any_left ? left : 0;
  }

  // Each row's distance from the locked vectors gives T without cancellation.
  void leave_unexplained_to_the_caller() {
    report_.unexplained = scale_;
    report_.is_unexplained_rough = true;
    unexplained_error_ = 0;
  }

  // These pairs will get no more accurate. If rounding is a real share of one, and is large enough
  // to hide a column's whole variance, its residual has to say so.
  void check_pairs(Range pairs) {
    const double least = level_ / std::max(reported_share, request_.tol);
    const Index first = std::max(pairs.first, count_at_least(least));
    const Index end = std::min(pairs.end(), rank_);
    if (first >= end || !hides_a_column(first, least)) return;
    for (Index i = first; i < end; ++i)
      least_residuals_[i] = level_ / std::max(report_.values[i], level_);
  }

  // Whether a column varies by less than `least` outside the first pairs. If so, this notes the
  // cause.
  bool hides_a_column(Index count, double least) {
    const Remainder rest(problem_, report_, count);
    if (!rest.has_column_below(least)) return false;
    limiting_column_ = limiting_column_.value_or(rest.largest_column());
    return true;
  }

  Projected outside(In<double> V) { return {whole_, V, report_.values[0], problem_.workers}; }

  void count_passes(Index passes) { report_.passes += &whole_ == &problem_.data ? passes : 0; }

  Problem& problem_;
  const Request& request_;
  Operator& whole_;
  Report& report_;
  Index k_, rank_, locked_ = 0;
  bool is_factored_, has_locked_rough_pairs_ = false;
  double level_;  // the rounding error of the values after the locked ones
  double scale_;  // T
  double unexplained_error_;
  Vector least_residuals_;
  std::optional<Index> limiting_column_;
};

}  // namespace

void resolve_small_values(Problem& problem, Report& report) {
  if (problem.request.diagonal.empty() || problem.request.trace == 0) return;
  // A formed matrix serves for huge columns, and costs no read of the data.
  std::optional<Deflation> deflation;
  deflation.emplace(problem, problem.formed ? *problem.formed : problem.data, report);
  if (!deflation->run() && problem.formed && problem.capabilities.is_factored && report.converged)
    deflation.emplace(problem, problem.data, report).run();
  deflation->diagnose();

  for (std::size_t i = 1; i < report.values.size(); ++i)
    report.values[i] = std::min(report.values[i], report.values[i - 1]);
  if (report.history.empty()) return;
  report.history.back().values = report.values;
  report.history.back().residuals = report.residuals;
}

}  // namespace hebbpca
