// A compressed sparse row matrix as its owner stores it.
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

constexpr Index csr_row_overhead = 4;  // the work of starting a row, in entries

struct CsrMatrix {
  Index rows = 0, cols = 0;
  IndexArray starts, columns;
  StoredArray values;  // as one row

  Index nonzeros() const { return starts[rows]; }

  // The one check of sparse structure. It throws std::invalid_argument unless every start and
  // column is in range.
  void check_structure() const;

  // Its two halves, for a reader that checks the columns as it meets them.
  void check_starts() const;
  void check_columns(Range some_rows) const;

  // Part `part` of the rows, cut so that the parts have about as many entries.
  Range share_of_rows(int part, int n_parts) const;
};

}  // namespace hebbpca
