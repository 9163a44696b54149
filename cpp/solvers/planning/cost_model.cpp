#include "solvers/planning/cost_model.hpp"

#include <cmath>
#include <numeric>

namespace hebbpca {
namespace {

using namespace tuning;

// The number of components to plan for. With a share it is unknown, and usually a good part of all.
Index planned_count(const Request& request) {
  if (request.share == 0) return request.count;
  return std::clamp<Index>(request.count * std::pow(request.share, 4) / 8, 1, request.count);
}

// The steps that Lanczos takes for k components. They fall as the block widens, and grow with the
// digits asked for.
double expected_steps(const Problem& problem, Index k, Index p) {
  const double digits = std::clamp(-std::log10(problem.request.tol), 1.0, 14.0);
  const double ratio = static_cast<double>(k + 2) / p;
  const double steps = steps_per_block * ratio +
                       (steps_per_digit + narrow_steps_per_digit * ratio / (1 + ratio)) * digits;
  return std::min<double>(steps, ceil_div(problem.n, p));
}

// Roughly α, if λ_i falls like i^−α: from how far the j-th value stands above the mean of the rest.
double spectrum_decay(const Problem& problem, const Vector& values, Index j) {
  const double rank = problem.capabilities.gram ? problem.capabilities.gram->side : problem.n;
  j = std::clamp<Index>(j, 1, std::ssize(values));
  const double rest = problem.request.trace - std::reduce(values.begin(), values.begin() + j);
  if (!problem.request.is_trace_known || rest <= 0 || values[j - 1] <= 0 || rank <= j) return 1;
  return std::log(values[j - 1] * (rank - j) / rest) / std::log(rank / j);
}

// A device's kernels take whole tiles: a power of two of columns, and at most 64.
Index next_width(const Problem& problem, Index width) {
  if (problem.capabilities.device) return width + std::min<Index>(width, 64);
  return round_up(width + 1 + width / 4, 4);
}

// Whether the data are large enough for a rougher arithmetic to save time.
bool gains_from_mixed_precision(const Problem& problem) {
  const Capabilities& offered = problem.capabilities;
  const bool is_large = offered.device ? offered.cost.read > offered.device->step / 2
                                       : offered.cost.column > seconds_per_call;
  const bool has_digits_to_spare =
      offered.subtracted < largest_subtracted_share * problem.request.trace;
  return offered.float32 && is_large && has_digits_to_spare && !problem.request.fixed_iterations;
}

// The side of the matrix that the exact solver forms
Index side_of(const Problem& problem) {
  return problem.capabilities.gram ? problem.capabilities.gram->side : problem.n;
}

bool solves_by_lanczos(const Problem& problem, Index k) {
  return problem.request.share == 0 && few_of_many(k, side_of(problem));
}

// Finding k eigenpairs of the formed matrix
double solving_cost(const Problem& problem, Index k) {
  const Capabilities& offered = problem.capabilities;
  const Index side = side_of(problem);
  const int threads = problem.workers.size();
  if (offered.device && !offered.gram) return offered.device->of_eigenpairs(side);
  if (!solves_by_lanczos(problem, k)) return eigenpairs_cost(side, threads);
  return seconds_for_flops(2.0 * side * side * (8 * k + 200), threads) + 4 * eigenpairs_cost(4 * k);
}

double forming_cost(const Problem& problem, Precision precision) {
  const Capabilities& offered = problem.capabilities;
  return offered.formable != nullptr ? offered.square_cost(precision)
                                     : offered.product_cost(problem.n, precision);
}

// Refining k pairs whose relative error is `error`. Each round multiplies the error by itself.
double refinement_cost(const Problem& problem, Index k, double error) {
  const Capabilities& offered = problem.capabilities;
  const double tol = problem.request.tol;
  if (error > largest_refined_error) return std::numeric_limits<double>::infinity();
  const double rounds = std::max(1.0, std::ceil(std::log(tol) / std::log(error)) - 1);
  const double measured_share = std::min(1.0, error / tol);
  // A bound is about ten times the true error, so pairs near tol often pass without a correction.
  const double corrected_share = std::min(1.0, error / (10 * tol));
  const double product = offered.product_cost(k * measured_share, fastest_precision(problem));
  return rounds * (measured_share * product + corrected_share * solving_cost(problem, k));
}

// Forming the matrix in a precision below float64, and refining its pairs.
double mixed_precision_cost(const Problem& problem, Index k, Precision precision) {
  const Capabilities& offered = problem.capabilities;
  constexpr double unavailable = std::numeric_limits<double>::infinity();
  const bool is_tol_loose = fastest_precision(problem) == Precision::float32;
  if (!gains_from_mixed_precision(problem) || offered.formable == nullptr) return unavailable;

  const double forming = forming_cost(problem, precision);
  if (precision == Precision::int16) {
    if (!offered.rounding || offered.gram) return unavailable;
    // Most spectra fall, so their last components have less room for noise than a flat one's.
    const double error = offered.rounding->noise * (0.5 + 4.0 * k / problem.n);
    return forming + refinement_cost(problem, k, error);
  }
  // A device forms its float32 matrix from float16 operands, so every pair has to be measured.
  if (offered.device)
    return is_tol_loose && !offered.gram ? forming + offered.product_cost(k, precision)
                                         : unavailable;
  // The smallest of many eigenvalues is seldom within float32's reach.
  if (4 * k > side_of(problem)) return unavailable;
  if (offered.gram) return is_tol_loose ? forming : unavailable;
  if (is_tol_loose) return forming + offered.product_cost(sampled_pairs, Precision::float64);
  return forming + refinement_cost(problem, k, typical_float32_error);
}

// The roughest precision from `least` on that the exact solver has for this operator.
Precision available_precision(const Capabilities& offered, Precision least) {
  if (offered.formable == nullptr) return Precision::float64;
  if (least == Precision::int16 && offered.rounding && !offered.gram) return least;
  return least != Precision::float64 && offered.float32 ? Precision::float32 : Precision::float64;
}

}  // namespace

Precision fastest_precision(const Problem& problem) {
  const Request& request = problem.request;
  const bool is_wanted =
      request.forced
          ? problem.capabilities.float32 && request.forced->precision != Precision::float64
          : gains_from_mixed_precision(problem) && request.tol >= 1e-5;
  return is_wanted ? Precision::float32 : Precision::float64;
}

double allowed_drift(const Problem& problem) {
  if (problem.capabilities.device) return 0;  // watching it would cost more waits than it saves
  const Request& request = problem.request;
  const bool is_wanted = request.forced ? request.forced->may_drift
                                        : problem.n * request.count > smallest_basis_for_drift;
  const bool is_possible = request.tol >= 1e-8 && request.is_definite &&
                           !request.fixed_iterations &&
                           fastest_precision(problem) == Precision::float64;
  return is_wanted && is_possible ? std::min(1e-5 * request.tol, 1e-9) : 0;
}

double eigenpairs_cost(Index size, int n_threads) {
  return seconds_for_flops(
      ((eigen_serial_flops + eigen_parallel_flops / n_threads) * size + eigen_overhead_flops) *
          size * size,
      1);
}

double ritz_pairs_cost(const Problem& problem, Index size) {
  const std::optional<DeviceCost>& device = problem.capabilities.device;
  const double on_host = eigenpairs_cost(size);
  return device ? std::min(on_host, device->of_eigenpairs(size)) : on_host;
}

Index basis_capacity(const Problem& problem, Index k, Index p) {
  const Index affordable =
      std::min(ample_basis_bytes, problem.request.memory / 2) / (8.0 * problem.n);
  return std::min(problem.n, std::clamp(affordable, 2 * k + 3 * p, 4 * k + 8 * p + 64));
}

double lanczos_step_cost(const Problem& problem, Index p, Index basis_size, Precision precision) {
  const double product = problem.capabilities.product_cost(p, precision);
  if (const std::optional<DeviceCost>& device = problem.capabilities.device) {
    // Two projections, each of which reads the basis twice
    const double elements = 4.0 * problem.n * (basis_size + 2 * p);
    return product + device->step +
           elements * std::max(2 * p / device->flops, 8 / device->bytes_per_second);
  }
  const int threads = problem.workers.size();
  const double share_of_steps = allowed_drift(problem) > 1e-11 ? 0.4 : 1;  // that read the basis
  const double elements = problem.n * (share_of_steps * basis_size + 6.0 * p);
  return product + seconds_per_call +
         std::max(seconds_for_flops(5 * elements * p, threads),
                  seconds_for_bytes(12 * elements, threads));
}

double steps_to_go(const Problem& problem, const Vector& ritz_values, Index k, Index p,
                   Index steps) {
  double expected = expected_steps(problem, k, p);
  if (steps >= 4) {
    // The flatter the spectrum, the more steps. The fit is to decays from 0 to 1.
    const double decay = spectrum_decay(problem, ritz_values, std::min(k, steps * p / 4));
    expected *= std::max(1.0, std::pow(ample_decay / std::max(decay, 0.03), flatness_power));
  }
  return std::max(std::min(expected, 1.0 * problem.n / p) - steps, steps / 2.0);
}

LanczosPlan plan_lanczos(const Problem& problem) {
  const Index k = planned_count(problem.request);
  const Index narrowest = ceil_div(problem.wanted({}), problem.request.max_iter);
  const double values_a_double = fastest_precision(problem) == Precision::float32 ? 2 : 1;
  const double widest = std::max(narrowest_block_for_memory,
                                 values_a_double * problem.capabilities.cost.widest_block);
  LanczosPlan best{0, 0};
  for (Index width = 4; width <= 8 * k + 256; width = next_width(problem, width)) {
    const Index p = std::min(std::max(width, narrowest), problem.n);
    const bool is_too_wide =
        p > widest || 64.0 * problem.n * p > std::min(problem.request.memory, 2e9);
    if (best.width > 0 && is_too_wide) break;
    const double steps = expected_steps(problem, k, p);
    const Index size = std::min<Index>(steps * p, basis_capacity(problem, k, p));
    const double cost =
        steps * lanczos_step_cost(problem, p, size / 2, fastest_precision(problem)) +
        3 * ritz_pairs_cost(problem, size);
    if (best.width == 0 || cost < best.cost) best = {p, cost};
  }
  return best;
}

ExactPlan plan_exact(const Problem& problem) {
  const Capabilities& offered = problem.capabilities;
  const Index n = problem.n, k = planned_count(problem.request), side = side_of(problem);
  ExactPlan plan{offered.gram.has_value(), Precision::float64,
                 forming_cost(problem, Precision::float64), 0};
  if (const std::optional<ForcedPlan>& forced = problem.request.forced) {
    plan.precision = available_precision(offered, forced->precision);
  } else {
    for (const Precision precision : {Precision::float32, Precision::int16})
      if (const double cost = mixed_precision_cost(problem, k, precision); cost < plan.cost) {
        plan.precision = precision;
        plan.cost = cost;
      }
  }
  plan.cost += solving_cost(problem, k);
  if (plan.by_gram)
    plan.cost += 2 * offered.product_cost(k, Precision::float64) +
                 seconds_for_flops(8.0 * n * k * k, problem.workers.size());

  // The bytes for each element of the matrix, which count the eigensolver's workspace
  double element_bytes = solves_by_lanczos(problem, k) ? 12 : 32;
  if (offered.formable == nullptr) element_bytes = 40;
  if (offered.device && !plan.by_gram) element_bytes = 48;
  plan.bytes = element_bytes * side * side + (plan.by_gram ? 24.0 : 8.0) * n * k;
  return plan;
}

double matrix_tol(const Problem& problem, Precision precision) {
  const double finer = problem.request.tol / 100;
  if (precision == Precision::float64) return std::min(finer, 1e-12);
  return precision == Precision::int16 ? std::clamp(finer, 1e-7, 1e-6) : 1e-7;
}

bool is_worth_refining(const Problem& problem, double error) {
  if (error <= problem.request.tol) return true;
  if (problem.request.forced) return error <= largest_refined_error;
  const Index k = planned_count(problem.request);
  return refinement_cost(problem, k, error) <
         forming_cost(problem, Precision::float64) + solving_cost(problem, k);
}

// Float32 serves if many pairs fail, and its own rounding leaves them most of tol. A few of them
// must then be measured again in float64.
Precision measuring_precision(const Problem& problem, const Estimates& estimates) {
  const Capabilities& offered = problem.capabilities;
  const Vector& values = estimates.values;
  const Index n_failed = std::ssize(values) - problem.first_past_tol(estimates);
  const double error = offered.rounding_error(Precision::float32, values[0], values.back()).usual;
  const double cost = offered.product_cost(n_failed, Precision::float32) +
                      offered.product_cost(sampled_pairs, Precision::float64);
  // A device has a kernel of its own for a few float64 columns, which its `Cost` does not describe.
  const bool is_cheaper = problem.request.forced || offered.device ||
                          cost < offered.product_cost(n_failed, Precision::float64);
  const bool serves = n_failed > sampled_pairs && error < 0.3 * problem.request.tol * values.back();
  return serves && is_cheaper ? fastest_precision(problem) : Precision::float64;
}

}  // namespace hebbpca
