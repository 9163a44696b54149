// Column-by-column work on a tile of contiguous rows. All of it is done in float64.
#pragma once

#include "operators/frame.hpp"
#include "operators/moments.hpp"

namespace hebbpca {

template <Isa isa, class Raw>
struct ColumnKernels {
  // Adds Σw(x − shift) to sums.mean and Σw(x − shift)² to sums.scatter, and raises sums.magnitude.
  static void accumulate(In<Raw> X, RowWeights weights, const double* shift, Moments& sums,
                         Upcoming upcoming);

  // The same, passing over each NaN, and adding the other values' weights to sums.observed.
  static void accumulate_observed(In<Raw> X, RowWeights weights, const double* shift, Moments& sums,
                                  Upcoming upcoming);

  // `accumulate` for the columns from `first_col` on, given as the rows of Xt, without weights.
  static void accumulate_columns(In<Raw> Xt, Index first_col, const double* shift, Moments& sums);

  // z = (decoded x − centre) ⊙ gain · factor, for a stretch of one row
  static void standardize(const Raw* x, const Frame& frame, Range cols, double factor, float* z);
  static void standardize(const Raw* x, const Frame& frame, Range cols, double factor, double* z);
};

}  // namespace hebbpca
