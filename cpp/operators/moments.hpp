#pragma once

#include "rows/dense_rows.hpp"
#include "rows/sparse_rows.hpp"

namespace hebbpca {

// Weighted statistics of each column's decoded values, in float64. Gaps take no part.
struct Moments {
  Index rows = 0;
  double weight = 0;  // Σw over all the rows
  Vector mean;
  Vector scatter;    // Σw(x − mean)², exactly 0 for a constant column
  Vector magnitude;  // max |x|, which tells tiny values from constant ones
  Vector observed;   // Σw over the rows that have no gap in the column

  static Moments none(Index n) { return {0, 0, Vector(n), Vector(n), Vector(n), Vector(n)}; }

  // Takes in the moments of other rows (Chan, Golub and LeVeque 1979).
  void merge(const Moments& other);

  // The same for some columns. The counts of rows go with the first column.
  void merge_columns(const Moments& other, Range columns);

  // Given Σw(x − shift) in `mean` and Σw(x − shift)² in `scatter`, makes them what they say.
  void unshift(const Vector& shift);
};

Moments moments_of(const std::shared_ptr<const DenseRows>& rows, RowWeights weights,
                   const Decoding& decoding, Workers& workers);
Moments moments_of(const SparseRows& rows, const Decoding& decoding, Workers& workers);

}  // namespace hebbpca
