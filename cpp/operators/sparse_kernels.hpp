#pragma once

#include "rows/csr.hpp"

namespace hebbpca {

// One sweep over a block. W, H and O hold `width` adjacent numbers for each feature or row.
struct SparseSweep {
  static constexpr Index widest = 16;
  static constexpr Index width_for(Index p) { return p <= 4 ? 4 : p <= 8 ? 8 : widest; }

  Index width;
  const double* W;  // if not null, o = xW − bias; else o is read from O
  const double* bias;
  const double* weights;  // if not null, o is multiplied by the row's
  double* H;              // if not null, H += xᵀo and sums += o; else o is written to O
  double* sums;
  double* O;
};

template <Isa isa>
struct SparseKernels {
  static void sweep(const CsrBlock& X, const SparseSweep& job);
};

}  // namespace hebbpca
