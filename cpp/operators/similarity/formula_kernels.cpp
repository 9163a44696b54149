#include <algorithm>
#include <cmath>

#include "operators/similarity/formula.hpp"
#include "platform/exponential.hpp"

namespace hebbpca {
namespace {

using Doubles = Pack<double>;

// Exponents are clipped to this range, so that no later product is denormal or infinite.
constexpr double least_exponent = -300, most_exponent = 700;
constexpr double most_multiplied_degree = 32;  // a higher power is left to the C library

template <class Function>
void map(std::span<double> row, Function f) {
  double* value = row.data();
  Index left = std::ssize(row);
#pragma GCC unroll 2
  for (; left >= lanes<double>; left -= lanes<double>, value += lanes<double>)
    store(value, f(load(value)));
  if (left == 0) return;
  double last[lanes<double>] = {};
  std::copy_n(value, left, last);
  store(last, f(load(last)));
  std::copy_n(last, left, value);
}

// eᵗ − c. Near t = 0 the power is 1, and its difference from a c near 1 is exact.
void exp_less_constant(double origin, std::span<double> row) {
  const double constant = std::exp(std::max(origin, least_exponent));
  map(row, [=](Doubles t) {
    const auto [power, excess] =
        exponential<double>(t < least_exponent ? broadcast(least_exponent) : t);
    return power * excess + (power - constant);
  });
}

// With Dₖ = tᵏ − originᵏ, Dₖ₊₁ = t·Dₖ + δ·originᵏ.
void whole_power_difference(double origin, int degree, std::span<double> row) {
  map(row, [=](Doubles delta) {
    Doubles difference{};
    double origin_power = 1;
    for (int k = 0; k < degree; ++k, origin_power *= origin)
      difference = (origin + delta) * difference + delta * origin_power;
    return difference;
  });
}

void real_power_difference(double origin, double degree, std::span<double> row) {
  const double constant = std::pow(origin, degree);
  for (double& delta : row)
    delta = 2 * std::abs(delta) < std::abs(origin)
                ? constant * std::expm1(degree * std::log1p(delta / origin))
                : std::pow(origin + delta, degree) - constant;
}

// For origin ≥ 0, u = exp(−2·origin) and m = exp(−2δ) − 1, the difference is
// −2um / ((1 + u)(1 + u + um)). A negative origin is its mirror image. One so far out that u would
// underflow is moved in, which changes the constant by less than 1e-130.
void tanh_difference(double origin, std::span<double> row) {
  const double sign = origin < 0 ? -1 : 1;
  const double exponent = std::max(-2 * sign * origin, least_exponent);
  const double moved = -2 * sign * origin - exponent;
  const double u = std::exp(exponent), factor = -2 * sign / (1 + u);
  map(row, [=](Doubles delta) {
    const Doubles x = moved - 2 * sign * delta;
    const auto [power, excess] =
        exponential<double>(x > most_exponent ? broadcast(most_exponent) : x);
    const Doubles um = u * (power * excess + (power - 1));
    return factor * um / (1 + u + um);
  });
}

}  // namespace

template <Isa isa>
void FormulaKernels<isa>::to_arguments(double scale, double row_term, const double* column_terms,
                                       std::span<double> row) {
  for (std::size_t j = 0; j < row.size(); ++j)
    row[j] = scale * row[j] + (row_term + column_terms[j]);
}

template <Isa isa>
void FormulaKernels<isa>::to_values(const Formula& formula, std::span<double> row) {
  const auto [function, scale, origin, degree] = formula;
  if (function == Formula::Function::exp) return exp_less_constant(origin, row);
  if (function == Formula::Function::tanh) return tanh_difference(origin, row);
  if (degree == std::floor(degree) && degree <= most_multiplied_degree)
    return whole_power_difference(origin, static_cast<int>(degree), row);
  real_power_difference(origin, degree, row);
}

template struct FormulaKernels<this_isa>;

}  // namespace hebbpca
