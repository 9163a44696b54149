// Sweeps over a block of sparse rows E. A sweep takes a few columns of W, H or O at once, and
// keeps their numbers for one feature or one row side by side: a column of these views.
#pragma once

#include "rows/sparse_rows.hpp"

namespace hebbpca {

constexpr Index widest_sweep = 16;

// How many numbers lie side by side in a sweep of p columns.
constexpr Index sweep_width(Index p) { return p <= 4 ? 4 : p <= 8 ? 8 : widest_sweep; }

struct SparseWeights {
  View<const double> W;
  const double* bias;
};

struct SparseSums {
  View<double> H;
  double* outputs;
  const std::int32_t* slots;  // for each entry of the block, the column of H that it adds to
};

template <Isa isa>
struct SparseKernels {
  // O = EW − bias
  static void forward(const CsrBlock& E, const SparseWeights& weights, View<double> O);

  // H += EᵀO, and outputs += 1ᵀO
  static void backward(const CsrBlock& E, In<double> O, const SparseSums& sums);

  // Both, a row at a time, with each row of O multiplied by its weight in between.
  static void hebbian(const CsrBlock& E, const SparseWeights& weights, RowWeights row_weights,
                      const SparseSums& sums);
};

}  // namespace hebbpca
