// The scatter of rows that are rounded to 16-bit integers. AVX2 and AVX-512 VNNI multiply those
// two pairs to a lane, at twice the rate of floats. No other instruction set has these kernels.
#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca {

// A few columns of a few rows, as z ≈ step·q. Each column has a step of its own, so small that its
// integers just fit 16 bits, and their products' sums 32.
struct alignas(64) RoundedPatch {
  static constexpr Index rows = 128, cols = 32;
  std::int32_t pairs[rows / 2][cols];  // the integers of rows 2i and 2i + 1, side by side
  float steps[cols];
};

template <Isa isa>
struct RoundedKernels {
  // Rounds each value of Z, which has a patch's shape, up or down at random, so that it is right
  // on average whatever the values are. The seed decides how.
  static void round(In<float> Z, std::uint32_t seed, RoundedPatch& patch);

  // S += Σ AᵀB over `count` pairs of patches. S is at most cols × cols.
  static void add_products(const RoundedPatch* A, const RoundedPatch* B, Index count,
                           View<double> S);

  // The same two with no error, for values that are integers already. Their sums must fit 32 bits.
  static void copy(In<float> Z, RoundedPatch& patch);
  static void add_exact_products(const RoundedPatch* A, const RoundedPatch* B, Index count,
                                 View<double> S);
};

}  // namespace hebbpca
