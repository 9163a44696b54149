// The arithmetic on one line of counts that gains from wide registers.
#pragma once

#include "rows/counts.hpp"

namespace hebbpca {

constexpr Index factors_at_once = 8;  // a cache line of them

template <Isa isa>
struct CountKernels {
  // For each count x with mean μ, takes its Pearson residual y and the residual y₀ of a 0, both
  // clipped to ±bound. It writes y − y₀ over μ, and y² − y₀² to `squares`.
  static void residual_terms(const double* x, double* mu, double* squares, Index count,
                             double theta, double bound);

  // Adds each entry times the factors to the `factors_at_once` sums of the entry's index.
  static void add_products(CsrLine line, const double* factors, double* sums);
};

}  // namespace hebbpca
