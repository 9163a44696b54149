// The exponential of a whole register, for the *_kernels.cpp files alone.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

// eˣ = power·(1 + excess), with a power of two. Apart, they give eˣ − 1 without cancelling.
template <class T>
struct Exponential {
  Pack<T> power, excess;
};

// 1/k!, for k below `count`
template <class T, int count>
constexpr std::array<T, count> inverse_factorials() {
  std::array<T, count> inverses{};
  double factorial = 1;
  for (int k = 0; k < count; factorial *= ++k) inverses[k] = static_cast<T>(1 / factorial);
  return inverses;
}

// For an x whose eˣ does not overflow: x = n·ln 2 + r with |r| ≤ ½ ln 2, and eʳ − 1 is a
// Taylor series.
template <class T>
inline Exponential<T> exponential(Pack<T> x) {
  using Limits = std::numeric_limits<T>;
  using Bits = Pack<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  constexpr int degree = sizeof(T) == 4 ? 7 : 13;
  constexpr unsigned fraction_bits = Limits::digits - 1;
  constexpr T lowest = Limits::min_exponent * std::numbers::ln2;
  constexpr T ln2_high = 0.693359375, ln2_low = -2.1219444005469058277e-4;
  // Adding this rounds to an integer n, and leaves n's biased exponent in the low bits.
  constexpr T rounder = T{1.5} * (std::uint64_t{1} << fraction_bits) + (Limits::max_exponent - 1);

  x = x < lowest ? broadcast(lowest) : x;
  const Pack<T> rounded = x * std::numbers::log2e_v<T> + rounder, n = rounded - rounder;
  const Pack<T> r = x - n * ln2_high - n * ln2_low;
  constexpr std::array coefficients = inverse_factorials<T, degree + 1>();
  Pack<T> series = broadcast(coefficients[degree]);
  for (int k = degree - 1; k > 0; --k) series = series * r + coefficients[k];
  return {reinterpret_cast<Pack<T>>(reinterpret_cast<Bits>(rounded) << fraction_bits), series * r};
}

}  // namespace
}  // namespace hebbpca
