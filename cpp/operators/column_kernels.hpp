// Column-by-column work on a tile of contiguous rows. All of it is done in float64.
#pragma once

#include "linalg/thin_products.hpp"
#include "operators/moments.hpp"

namespace hebbpca {

template <Isa isa, class Raw>
struct ColumnKernels {
  // Adds Σw(x − shift) to sums.mean and Σw(x − shift)² to sums.scatter, and raises
  // sums.magnitude. `weights` may be null.
  static void accumulate(In<Raw> X, const double* weights, const double* shift, Moments& sums,
                         Upcoming upcoming);

  // z = (x − centre) ⊙ gain · factor
  static void standardize(const Raw* x, const double* centre, const double* gain, double factor,
                          float* z, Index size);
  static void standardize(const Raw* x, const double* centre, const double* gain, double factor,
                          double* z, Index size);
};

}  // namespace hebbpca
