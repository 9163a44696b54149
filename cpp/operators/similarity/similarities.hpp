// The matrix K of kernel PCA. Its entry k(x, y) is called a similarity here, since in this code a
// kernel is an inner loop. K is too large to hold, so it is asked for a tile at a time.
#pragma once

#include "linalg/matrix.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

// The largest tile. It stays in a second-level cache of 1 MB while it is made and multiplied.
constexpr Index similarity_tile_rows = 96, similarity_tile_cols = 768;

class Similarities {
 public:
  Similarities(Index rows, Index cols, double flops)
      : n_rows(rows), n_cols(cols), flops_per_entry(flops) {}
  virtual ~Similarities() = default;

  // Writes K[rows, cols] to a tile whose rows are contiguous. Several threads call at once.
  virtual void fill(Range rows, Range cols, View<double> tile) const = 0;

  // KA
  Matrix<double> times(In<double> A, Workers& workers) const;

  const Index n_rows, n_cols;
  const double flops_per_entry;
};

}  // namespace hebbpca
