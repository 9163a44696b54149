#include "solvers/deflation.hpp"

#include <cmath>

#include "operators/composed.hpp"
#include "solvers/dispatch.hpp"
#include "solvers/remainder.hpp"

namespace hebbpca {
namespace {

// A stage costs about as much as the first solve. So it must lower the rounding level by an ample
// factor, as it does beside a column in units 100 times too large. The least factor suffices if the
// error exceeds the request's `harmful_share`, and T exceeds its own error.
constexpr double ample_reduction = 1e4, least_reduction = 2;
constexpr double least_relative_scale = 1e-45;  // two projections cannot resolve less of tr S
constexpr Index n_probes = 8;  // their estimate of a trace is seldom off by a factor of 3

// A warning is due if rounding exceeds this fraction of a wanted value, and could hide a column.
constexpr double warning_threshold = 1e-5;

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
        remaining_trace_(request_.trace),
        unexplained_error_(problem.zero),
        residual_floors_(k_) {}

  // Returns whether all that is wanted is resolved well enough to do no harm.
  bool run() {
    while (is_unresolved(request_.tol) && run_stage()) checkpoint();
    return !has_locked_inaccurate_pairs_ && !is_unresolved(request_.harmful_share);
  }

  // Makes the report say what could not be resolved.
  void diagnose() {
    check_pairs({locked_, k_ - locked_});
    const double least = unexplained_error_ / std::max(warning_threshold, request_.tol);
    if (k_ < rank_ && report_.unexplained < least) note_hidden_column(count_at_least(least), least);
    if (!limiting_column_) return;
    report_.limiting_column = limiting_column_;
    report_.converged = false;
    for (Index i = 0; i < k_; ++i)
      report_.residuals[i] = std::max(report_.residuals[i], residual_floors_[i]);
  }

 private:
  // Whether rounding error exceeds this fraction of the last wanted value, or of the unexplained
  // rest.
  bool is_unresolved(double share) const {
    share = std::max(share, request_.tol);
    const Index last = std::min(k_, rank_) - 1;
    if (last >= locked_ && share * report_.values[last] < level_) return true;
    return k_ < rank_ && share * report_.unexplained < unexplained_error_;
  }

  // Returns false if no further stage should run.
  bool run_stage() {
    const Index count = count_lockable();
    const bool may_iterate = !request_.fixed_iterations || report_.solver == Solver::exact;
    if (count == 0 || !may_iterate) return false;

    const bool is_harmful = is_unresolved(request_.harmful_share);
    const bool uses_factored_products = is_harmful && is_factored_;
    const Remainder before_locking(problem_, report_, locked_ + count);
    const double reduction = is_harmful && before_locking.trace > before_locking.trace_error
                                 ? least_reduction
                                 : ample_reduction;
    if (!uses_factored_products && reduction * level_of_formed_product(before_locking) > level_)
      return false;
    check_pairs({locked_, count});
    if (uses_factored_products && is_quantization_noise(before_locking, locked_ + count)) {
      level_ = unexplained_error_ = 0;  // nothing is hidden
      return false;
    }

    lock(count);
    const Remainder rest(problem_, report_, locked_);
    const bool is_trace_known = !uses_factored_products || rest.trace > 100 * rest.trace_error;
    remaining_trace_ = is_trace_known ? rest.trace + rest.trace_error : probed_trace(locked_);
    if (locked_ == k_) {
      set_unexplained(rest, 0);
      if (uses_factored_products && is_unresolved(request_.harmful_share))
        leave_unexplained_to_the_caller();
      return false;
    }
    const double level =
        uses_factored_products ? level_of_factored_product(rest) : level_of_formed_product(rest);
    if (least_reduction * level > level_) return false;
    level_ = level;
    const double explained = solve_rest(is_trace_known);
    set_unexplained(rest, explained);
    return report_.converged;
  }

  // A pair is locked if it meets tol. It is also locked if it is so large a part of this stage's
  // trace that no later stage would be much more accurate, unless it is barely above rounding.
  Index count_lockable() const {
    const double least =
        std::min(level_ / request_.tol, std::max(remaining_trace_ / ample_reduction, 10 * level_));
    return std::max<Index>(count_at_least(least) - locked_, 0);
  }

  Index count_at_least(double least) const {
    return std::ranges::count_if(report_.values, [&](double value) { return value >= least; });
  }

  // 16ε·B. A low-rank term that was subtracted from S keeps its own rounding error.
  double level_of_formed_product(const Remainder& rest) const {
    const double size = rest.column_size + problem_.capabilities.subtracted;
    return problem_.rounding_level(std::max(size, least_relative_scale * request_.trace));
  }

  // ε·√(BT)/2, where `rounding_level` is 16ε. Against products in long double, on graded matrices
  // and huge means of many shapes, the error was at most ε·√(BT)/10.
  double level_of_factored_product(const Remainder& rest) const {
    const double size =
        std::max({remaining_trace_, std::sqrt(rest.column_size) * std::sqrt(remaining_trace_) / 32,
                  least_relative_scale * request_.trace});
    return std::min(problem_.rounding_level(size), level_of_formed_product(rest));
  }

  // Whether the numerical rank is at most `count`, at the precision of the stored values.
  bool is_quantization_noise(const Remainder& rest, Index count) {
    if (rest.has_column_below(rest.resolution)) return false;
    if (rest.trace + rest.trace_error <= rest.resolution) return true;
    return rest.trace <= rest.trace_error && probed_trace(count) <= rest.resolution;
  }

  // T is the mean of wᵀSw over random w = Px (Hutchinson 1990). The error of each vector v leaves a
  // part (vᵀSw)²/λ of its own eigenvalue in wᵀSw, which is subtracted, as in a Schur complement.
  double probed_trace(Index count) {
    const View<const double> V = report_.vectors.col_range(0, count);
    const Matrix<double> W = deflated(V).projected(problem_.random_vectors(n_probes));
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
  // ratio of their values. So the error that it leaves in PSP is small relative to each of those.
  void lock(Index count) {
    const View<const double> earlier = report_.vectors.col_range(0, locked_);
    const View<double> V = report_.vectors.col_range(locked_, count);
    const Matrix<double> H = deflated(earlier).hebbian(V, Precision::float64);
    count_passes(1);
    std::ranges::copy(rayleigh_estimates(V, H).values, report_.values.begin() + locked_);
    copy(H, V);
    normalize_columns(V);
    orthonormalize(problem_.workers, V, problem_.random, earlier);
    locked_ += count;
    const double least = level_ / std::max(request_.harmful_share, request_.tol);
    has_locked_inaccurate_pairs_ =
        has_locked_inaccurate_pairs_ || report_.values[locked_ - 1] < least;
  }

  // Replaces the pairs after the locked ones, and returns the sum of their values.
  double solve_rest(bool is_trace_known) {
    const View<const double> V = report_.vectors.col_range(0, locked_);
    Projected rest = deflated(V);
    Problem stage(rest,
                  {.count = k_ - locked_,
                   .tol = request_.tol,
                   .trace = std::max(remaining_trace_, level_),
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
      report_.values[locked_ + i] = found.values[i];
      report_.residuals[locked_ + i] = found.residuals[i];
    }
    copy(found.vectors, report_.vectors.col_range(locked_, found.vectors.cols()));
    report_.converged = found.converged;
    return sum_of(found.values);
  }

  void set_unexplained(const Remainder& rest, double explained) {
    unexplained_error_ = rest.trace_error + (locked_ < k_ ? k_ * level_ : 0);
    const double left = rest.trace - explained;
    const bool is_any_left = k_ < rank_ && report_.values.back() > 0 && left > unexplained_error_;
    report_.unexplained = is_any_left ? left : 0;
  }

  // Subtracting from the trace has cancelled, so the caller must compute T as Σ‖Pz‖² over the rows.
  void leave_unexplained_to_the_caller() {
    report_.unexplained = remaining_trace_;
    report_.is_unexplained_rough = true;
    unexplained_error_ = 0;
  }

  // These pairs will get no more accurate. If rounding is a real share of one, and is large enough
  // to hide a column's whole variance, its residual has to say so.
  void check_pairs(Range pairs) {
    const double least = level_ / std::max(warning_threshold, request_.tol);
    const Index first = std::max(pairs.first, count_at_least(least));
    const Index end = std::min(pairs.end(), rank_);
    if (first >= end || !note_hidden_column(first, least)) return;
    // The level is a typical error. Sums over sorted rows, which cancel late, have erred by twice
    // it.
    const double most_error = 8 * level_;
    for (Index i = first; i < end; ++i)
      residual_floors_[i] = most_error / std::max(report_.values[i], most_error);
  }

  // Notes the limiting column, if some column varies by less than `least` outside the first pairs.
  // Returns whether one does.
  bool note_hidden_column(Index count, double least) {
    const Remainder rest(problem_, report_, count);
    if (!rest.has_column_below(least)) return false;
    limiting_column_ = limiting_column_.value_or(rest.largest_column());
    return true;
  }

  Projected deflated(In<double> V) { return {whole_, V, report_.values[0], problem_.workers}; }

  void count_passes(Index passes) { report_.passes += &whole_ == &problem_.data ? passes : 0; }

  Problem& problem_;
  const Request& request_;
  Operator& whole_;
  Report& report_;
  Index k_, rank_, locked_ = 0;
  bool is_factored_, has_locked_inaccurate_pairs_ = false;
  double level_;            // the rounding error of the values after the locked ones
  double remaining_trace_;  // T
  double unexplained_error_;
  Vector residual_floors_;
  std::optional<Index> limiting_column_;
};

// The eigenvalue that the quantization of the stored data could give to the unit vector v.
double quantization_noise_along(const Problem& problem, const double* v) {
  const Vector& resolution = problem.request.resolution;
  double sum = 0;
  for (std::size_t j = 0; j < resolution.size(); ++j) sum += resolution[j] * v[j] * v[j];
  return std::min(sum, problem.zero);
}

// Sets the last values to 0 if they are only quantization noise, so that data of low rank keep it.
// The noise of a huge column can exceed real variance in another, and is then reported as it is.
void zero_trailing_noise(Problem& problem, Report& report) {
  const Index k = std::ssize(report.values);
  Index first = k;
  while (first > 0 && report.values[first - 1] <=
                          quantization_noise_along(problem, report.vectors.col(first - 1)))
    --first;
  if (first == k || report.values[first] == 0) return;
  const Remainder rest(problem, report, first);
  if (rest.has_column_below(report.values[first])) return;
  if (rest.trace > rest.trace_error + rest.resolution) return;
  std::fill(report.values.begin() + first, report.values.end(), 0.0);
  report.unexplained = 0;
  report.is_unexplained_rough = false;
}

}  // namespace

void resolve_small_values(Problem& problem, Report& report) {
  if (problem.request.diagonal.empty() || problem.request.trace == 0) return;
  // A formed matrix is tried first, since it costs no read of the data and suffices for huge
  // columns. Huge means and graded spectra need products with Z.
  std::optional<Deflation> deflation;
  deflation.emplace(problem, problem.formed ? *problem.formed : problem.data, report);
  if (!deflation->run() && problem.formed && problem.capabilities.is_factored && report.converged)
    deflation.emplace(problem, problem.data, report).run();
  deflation->diagnose();
  zero_trailing_noise(problem, report);

  for (std::size_t i = 1; i < report.values.size(); ++i)
    report.values[i] = std::min(report.values[i], report.values[i - 1]);
  if (report.history.empty()) return;
  report.history.back().values = report.values;
  report.history.back().residuals = report.residuals;
}

}  // namespace hebbpca
