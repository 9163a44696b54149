// A compressed sparse row matrix as its owner stores it, handed out in blocks of one plain form.
#pragma once

#include <cstdint>

#include "rows/stored_array.hpp"

namespace hebbpca {

// 32-bit or 64-bit integers.
struct IndexArray {
  const void* data = nullptr;
  Index size = 0;
  bool wide = false;

  Index operator[](Index i) const {
    return wide ? static_cast<const std::int64_t*>(data)[i]
                : static_cast<const std::int32_t*>(data)[i];
  }
};

struct CsrMatrix {
  Index rows = 0, cols = 0;
  IndexArray starts, columns;
  StoredArray values;  // as one row

  Index nonzeros() const { return starts[rows]; }

  // Throws std::invalid_argument unless every start and column is in range.
  void check_structure() const;

  // Part `part` of the rows, cut so that the parts have about as many entries.
  Range share_of_rows(int part, int n_parts) const;
};

// Row i has the entries starts[i] to starts[i + 1]. They may be unsorted, or repeat a column.
struct CsrBlock {
  Range rows;
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
};

// Columns that get an entry in every row, holding x − centre.
struct FullColumns {
  std::vector<std::int32_t> columns;
  std::vector<std::int32_t> slot_of;  // each column's place in `columns`, or −1
};

// Calls body(block) on consecutive blocks of `rows`.
void for_each_block(const CsrMatrix& X, Range rows, const FullColumns& full, const Vector& centre,
                    const std::function<void(const CsrBlock&)>& body);

}  // namespace hebbpca
