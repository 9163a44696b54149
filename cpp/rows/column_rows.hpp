// Rows whose columns lie apart in memory, each of its own type, as a dataframe's do.
#pragma once

#include "rows/dense_rows.hpp"

namespace hebbpca {

// Some adjacent columns, in chunks that stand one below another.
using ColumnGroup = std::vector<StoredArray>;

// The groups side by side. It copies nothing, and throws unless they make a rectangle.
std::shared_ptr<DenseRows> column_rows(std::vector<ColumnGroup> groups);

}  // namespace hebbpca
