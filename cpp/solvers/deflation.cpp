#include "solvers/deflation.hpp"

#include <cmath>
#include <set>

#include "operators/composed.hpp"
#include "operators/stored_scatter.hpp"
#include "solvers/dispatch.hpp"

namespace hebbpca {
namespace {

constexpr double small_share = 1e-4;   // of the trace, that giants leave to all the other columns
constexpr Index few_giants = 32;       // more are taken out only for a blur that does harm:
constexpr double harmful_blur = 1e-5;  // a zero level that is this share of a wanted value
constexpr double usable_blur = 1e-3;   // a pair as clear as this can still be projected out
constexpr double least_gain = 100;     // in the zero level, that is worth another solve
constexpr double deepest = 1e-45;      // of the first trace: what two projections can reach
constexpr double negligible_leak = 1e-8;  // √ε: dropping a remainder errs as much as computing it

// The fewest columns that hold nearly all of the diagonal, largest first.
struct Giants {
  std::vector<Index> columns;
  double rest = 0;  // the sum of the others

  explicit Giants(const Vector& diagonal) : columns(diagonal.size()) {
    std::iota(columns.begin(), columns.end(), 0);
    std::ranges::stable_sort(columns, std::greater(), [&](Index j) { return diagonal[j]; });
    const double most = small_share * sum_of(diagonal);
    for (; !columns.empty() && rest + diagonal[columns.back()] <= most; columns.pop_back())
      rest += diagonal[columns.back()];
  }
};

// Goes down the spectrum in stages. Each locks the pairs that are clear, and solves for the rest.
class Descent {
 public:
  Descent(Problem& problem, Operator& whole, Report& report)
      : problem_(problem),
        whole_(whole),
        report_(report),
        k_(std::ssize(report.values)),
        rank_(std::min(problem.n, problem.request.rank)),
        tol_(problem.request.tol),
        zero_(problem.zero),
        sizes_(problem.request.diagonal),
        remainders_(sizes_) {}

  // False once nothing more can or need be done.
  bool next_stage() {
    if (!is_blurred(tol_)) return false;
    const Giants giants(sizes_);
    const Index n_giants = std::ssize(giants.columns), clear = count_clear(giants);
    if (giants.rest == 0 || n_giants > clear + few_giants) return false;
    if (n_giants > few_giants && !is_blurred(harmful_blur)) return false;

    const double trace_before = sum_of(sizes_);
    const Index first = locked_;
    if (clear > 0) lock(clear);
    shrink(giants);
    const double blurring_trace = std::max(sum_of(sizes_), deepest * problem_.request.trace);
    const bool must_stop = problem_.request.fixed_iterations && report_.solver != Solver::exact;
    if (must_stop || blurring_trace * least_gain > trace_before) {
      if (drowns_a_column()) admit_blur(giants, {first, k_ - first});
      return false;
    }
    admit_blur(giants, {first, clear});
    zero_ = zero_level(blurring_trace);
    return solve_rest();
  }

 private:
  // Whether the zero level is more than this share of a wanted value, or of the unexplained rest.
  bool is_blurred(double share) const {
    const double level = zero_ / std::max(share, tol_);
    if (k_ < rank_ && report_.unexplained < level) return true;
    return std::min(k_, rank_) > locked_ && report_.values[std::min(k_, rank_) - 1] < level;
  }

  Index count_clear(const Giants& giants) const {
    const double level = std::min(zero_ / tol_, std::max(giants.rest, zero_ / usable_blur));
    return std::count_if(report_.values.begin() + locked_, report_.values.end(),
                         [&](double value) { return value >= level; });
  }

  // One more product makes the small entries of the vectors accurate relative to themselves.
  void lock(Index count) {
    const View<const double> earlier = report_.vectors.col_range(0, locked_);
    const View<double> V = report_.vectors.col_range(locked_, count);
    const Matrix<double> H =
        Deflated(whole_, earlier, problem_.workers).hebbian(V, Precision::float64);
    const Vector values = rayleigh_estimates(V, H).values;
    count_passes(1);
    copy(H, V);
    normalize_columns(V);
    orthonormalize(problem_.workers, V, problem_.random, earlier);
    locked_ += count;

    for (Index i = 0; i < count; ++i)
      for (Index j = 0; j < problem_.n; ++j) remainders_[j] -= values[i] * V(j, i) * V(j, i);
  }

  // A giant blurs only by its part outside the locked vectors, at whichever stage they were locked.
  void shrink(const Giants& giants) {
    all_giants_.insert(giants.columns.begin(), giants.columns.end());
    for (const Index j : all_giants_) {
      double leak = 1;  // the share of the column's axis that lies outside the locked vectors
      for (Index i = 0; i < locked_; ++i) leak -= std::pow(report_.vectors(j, i), 2);
      sizes_[j] = leak > negligible_leak ? leak * problem_.request.diagonal[j] : 0;
    }
    for (Index j = 0; j < problem_.n; ++j)
      if (sizes_[j] == 0) remainders_[j] = 0;
  }

  bool solve_rest() {
    const View<const double> V = report_.vectors.col_range(0, locked_);
    const Request& request = problem_.request;
    const double trace = std::max(sum_of(remainders_), zero_);
    const double doubt = std::min(10 * negligible_leak * sum_of(sizes_), k_ * problem_.zero);
    const auto unless_rounding = [&](double rest) {
      return k_ < rank_ && rest > doubt + k_ * zero_ ? rest : 0;
    };
    report_.unexplained = unless_rounding(trace);
    if (locked_ == k_) return false;

    Deflated rest(whole_, V, problem_.workers);
    Problem stage(rest,
                  {.count = k_ - locked_,
                   .trace = trace + doubt,
                   .tol = tol_,
                   .max_iter = std::max(request.max_iter, Request().max_iter),
                   .memory = request.memory,
                   .seed = problem_.random()},
                  problem_.workers);
    stage.zero = zero_;
    Solver solver = Solver::automatic;
    Solution solution = run_solver(stage, solver);
    Report found = report_of(stage, solver, std::move(solution));
    count_passes(found.passes);

    // A vector of value 0 may have come from the span of the locked ones.
    orthonormalize(problem_.workers, found.vectors, problem_.random, V);
    copy(found.vectors, report_.vectors.col_range(locked_, found.vectors.cols()));
    std::ranges::copy(found.values, report_.values.begin() + locked_);
    std::ranges::copy(found.residuals, report_.residuals.begin() + locked_);
    report_.unexplained = unless_rounding(trace - sum_of(found.values));
    report_.converged = report_.converged && found.converged;
    return found.converged;
  }

  // Whether a column that has variance of its own is too small for the zero level.
  bool drowns_a_column() const {
    if (!is_blurred(harmful_blur)) return false;
    const double level = zero_ / std::max(harmful_blur, tol_);
    for (Index j = 0; j < problem_.n; ++j)
      if (sizes_[j] > 0 && sizes_[j] < level && remainders_[j] > usable_blur * sizes_[j])
        return true;
    return false;
  }

  // These pairs will get no clearer. If that does harm, their residuals say what is known.
  void admit_blur(const Giants& giants, Range pairs) {
    const double level = zero_ / std::max(harmful_blur, tol_);
    for (Index i = pairs.first; i < std::min(pairs.end(), rank_); ++i) {
      if (report_.values[i] >= level) continue;
      report_.residuals[i] =
          std::max(report_.residuals[i], zero_ / std::max(report_.values[i], zero_));
      report_.converged = false;
      if (!report_.blurring_column) report_.blurring_column = giants.columns[0];
    }
  }

  void count_passes(Index passes) { report_.passes += &whole_ == &problem_.data ? passes : 0; }

  Problem& problem_;
  Operator& whole_;
  Report& report_;
  Index k_, rank_, locked_ = 0;
  double tol_, zero_;
  Vector sizes_;                // each column's part in the blur
  Vector remainders_;           // the diagonal of S, less what the locked pairs explain
  std::set<Index> all_giants_;  // of this stage and the earlier ones
};

}  // namespace

void look_past_giants(Problem& problem, Report& report) {
  if (problem.request.diagonal.empty() || problem.request.trace == 0) return;
  StoredScatter stored(problem.scatter, problem.workers);
  Descent descent(problem, problem.scatter.cols() > 0 ? stored : problem.data, report);
  while (descent.next_stage()) checkpoint();

  for (std::size_t i = 1; i < report.values.size(); ++i)
    report.values[i] = std::min(report.values[i], report.values[i - 1]);
  if (report.history.empty()) return;
  report.history.back().values = report.values;
  report.history.back().residuals = report.residuals;
}

}  // namespace hebbpca
