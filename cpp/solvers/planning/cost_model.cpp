#include "solvers/planning/cost_model.hpp"

#include <cmath>
#include <numeric>

namespace hebbpca {
namespace {

using namespace tuning;

// The count to plan for. A share's is unknown, and usually a good part of all there are.
Index planned_count(const Request& request) {
  if (request.share == 0) return request.count;
  return std::clamp<Index>(request.count * std::pow(request.share, 4) / 8, 1, request.count);
}

// A few columns a component, and a number of steps that falls as the block widens and grows with
// the digits asked for.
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
  if (rest <= 0 || values[j - 1] <= 0 || rank <= j) return 1;
  return std::log(values[j - 1] * (rank - j) / rest) / std::log(rank / j);
}

// A device's kernels take whole tiles: a power of two of columns, and at most 64.
Index next_width(const Problem& problem, Index width) {
  if (problem.capabilities.device) return width + std::min<Index>(width, 64);
  return round_up(width + 1 + width / 4, 4);
}

// The device finds every eigenpair. Its float32 scatter is rough, so a product measures them.
ExactPlan plan_on_device(const Problem& problem, const DeviceCost& device) {
  const Capabilities& offered = problem.capabilities;
  const Index n = problem.n, k = planned_count(problem.request);
  const double in_float32 =
      offered.square_cost(Precision::float32) + offered.product_cost(k, Precision::float32);
  const double in_float64 = offered.square_cost(Precision::float64);
  const Precision precision =
      in_float32 < in_float64 ? fastest_precision(problem) : Precision::float64;
  const double seconds = precision == Precision::float32 ? in_float32 : in_float64;
  return {false, n, precision, seconds + device.of_eigenpairs(n), 48.0 * n * n};
}

// Most spectra fall, and leave their last components less room for noise than a flat one. Those
// then need a product to measure them, and perhaps a second solve.
double rounded_scatter_cost(const Problem& problem, Index k, double solving) {
  const Capabilities& offered = problem.capabilities;
  if (!offered.rounding || offered.gram || fastest_precision(problem) != Precision::float32)
    return std::numeric_limits<double>::infinity();
  const double doubt =
      std::min(1.0, offered.rounding->noise / problem.request.tol * (0.5 + 4.0 * k / problem.n));
  return offered.cost.latency + std::max(offered.cost.read, offered.rounding->cost) +
         doubt * (offered.product_cost(k * doubt, Precision::float64) + doubt * solving / 2);
}

}  // namespace

Precision fastest_precision(const Problem& problem) {
  const Capabilities& offered = problem.capabilities;
  const bool is_large = offered.device ? offered.cost.read > offered.device->step / 2
                                       : offered.cost.column > seconds_per_call;
  const bool worth_it = offered.float32 && is_large;
  return worth_it && problem.request.tol >= 1e-5 && !problem.request.fixed_iterations
             ? Precision::float32
             : Precision::float64;
}

double allowed_drift(const Problem& problem) {
  if (problem.capabilities.device) return 0;  // watching it would cost more waits than it saves
  const Request& request = problem.request;
  const bool worth_it = problem.n * request.count > smallest_basis_for_drift &&
                        request.tol >= 1e-8 && fastest_precision(problem) == Precision::float64;
  return worth_it && !request.fixed_iterations ? std::min(1e-5 * request.tol, 1e-9) : 0;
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
  LanczosPlan best{0, 0};
  for (Index width = 4; width <= 8 * k + 256; width = next_width(problem, width)) {
    const Index p = std::min(std::max(width, narrowest), problem.n);
    if (best.width > 0 && 64.0 * problem.n * p > std::min(problem.request.memory, 2e9)) break;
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
  if (offered.device && !offered.gram) return plan_on_device(problem, *offered.device);
  const Index n = problem.n, k = planned_count(problem.request);
  const int threads = problem.workers.size();
  const bool by_gram = offered.gram.has_value();
  const Index side = offered.gram ? offered.gram->side : n;

  // The smallest of many eigenvalues is seldom within float32's reach, and a check is then dear.
  const double check = by_gram ? 0 : offered.product_cost(4, Precision::float64);
  const double in_float32 = offered.square_cost(Precision::float32) + check;
  const double in_float64 = offered.square_cost(Precision::float64);
  const Precision precision = 4 * k <= side && in_float32 < in_float64 && !offered.device
                                  ? fastest_precision(problem)
                                  : Precision::float64;
  const bool few = problem.request.share == 0 && few_of_many(k, side);
  double seconds = precision == Precision::float32 ? in_float32 : in_float64;
  const double solving = few ? seconds_for_flops(2.0 * side * side * (8 * k + 200), threads) +
                                   4 * eigenpairs_cost(4 * k)
                             : eigenpairs_cost(side, threads);
  const double rounded = rounded_scatter_cost(problem, k, solving);
  const bool is_rounded = rounded < seconds;
  seconds = std::min(seconds, rounded) + solving;
  if (by_gram)
    seconds += 2 * offered.product_cost(k, Precision::float64) +
               seconds_for_flops(8.0 * n * k * k, threads);
  const double bytes = (few ? 12.0 : 32.0) * side * side + (by_gram ? 24.0 : 8.0) * n * k;
  return {by_gram, side, precision, seconds, bytes, is_rounded};
}

}  // namespace hebbpca
