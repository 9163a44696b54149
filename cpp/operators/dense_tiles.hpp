// The one path from dense rows to Z.
#pragma once

#include "operators/frame.hpp"
#include "rows/dense_rows.hpp"
#include "rows/row_weights.hpp"

namespace hebbpca {

// Sums run over this many rows before they join a total, so that their rounding stays small.
constexpr Index rows_per_short_sum = 384;

// How many rows of `width` columns to decode at once.
Index strip_rows(const DenseLayout& layout, Index width);

// Writes the tile of Z at (first_row, first_col) into `tile`, whose rows are contiguous.
// X is the chosen columns.
template <class T>
void read_tile(const DenseRows& X, RowWeights weights, const Frame& frame, Index first_row,
               Index first_col, View<T> tile);

}  // namespace hebbpca
