// A CSR matrix's stored entries, a block at a time, as 32-bit columns and float64 values.
#pragma once

#include <algorithm>

#include "rows/csr.hpp"

namespace hebbpca {

// Row i has the entries starts[i] to starts[i + 1]. They may be unsorted, or repeat a column.
struct CsrBlock {
  Range rows;
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
};

using BlockVisitor = std::function<void(const CsrBlock&)>;

// Sums within a block are not compensated. With few columns, the rounding of hundreds of equal
// terms would pass for a variance, so those blocks are shorter.
inline Index most_block_rows(Index n_cols) { return std::clamp<Index>(32 * n_cols, 32, 512); }

// The entries of `rows`, in consecutive blocks that leave room in cache for `added_per_row` more.
void for_each_block_of(const CsrMatrix& X, Range rows, Index added_per_row,
                       const BlockVisitor& visit);

// Entries that repeat a column stand for their sum, so any function of a value needs that first.
class RepeatAdder {
 public:
  explicit RepeatAdder(Index width) : width_(width) {}

  // Whether the columns ascend, which rules repeats out.
  static bool ascend(const std::int32_t* columns, Index count);

  // Leaves one entry for each column of a row, and returns how many there are.
  Index add_up(std::int32_t* columns, double* values, Index count);

 private:
  Index width_;
  std::vector<std::int32_t> place_of_;  // each column's entry in the current row, or −1
};

}  // namespace hebbpca
