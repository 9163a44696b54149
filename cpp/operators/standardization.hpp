// From the columns' moments to the frame in which the solvers see the rows. In NumPy, these few
// steps for each column would take most of a small fit's time.
#pragma once

#include <span>

#include "operators/frame.hpp"
#include "operators/moments.hpp"

namespace hebbpca {

// Z = √w (X − centre) / scale · 2^−exponent. The power of two brings tr ZᵀZ near 1.
struct Standardized {
  Vector scale;
  Vector diagonal, centred_diagonal;  // of ZᵀZ, and the same were every column centred
  int exponent = 0;
  double total = 0;  // tr ZᵀZ before the power of two. It is infinite if that overflows.
};

// Whether column j's deviation is within the share `rounding` of its mean.
bool is_within_rounding(const Moments& moments, Index j, double rounding);

// Marks the columns that have no scatter as constant too. With `by_deviations`, each column that
// varies is divided by its deviation in place of its entry of `scale`.
Standardized standardize(const Moments& moments, double degrees_of_freedom, bool center,
                         Vector scale, bool by_deviations, std::span<bool> is_constant);

// The frame of the decoding's columns. The arguments have an entry for every stored column.
Frame frame_of(const Vector& centre, const Vector& scale, const Vector& diagonal, int exponent,
               double weight, const Decoding& decoding);

}  // namespace hebbpca
