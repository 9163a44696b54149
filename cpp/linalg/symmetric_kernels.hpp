#pragma once

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca {

template <Isa isa>
struct SymmetricKernels {
  // Adds to y the part of Av that some columns of A's lower triangle and their mirror image
  // give. CBLAS has no such product, and two of its calls would read A twice.
  static void add_product(In<double> A, Range columns, const double* v, double* y);
};

}  // namespace hebbpca
