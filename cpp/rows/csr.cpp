#include "rows/csr.hpp"

#include <bit>
#include <limits>
#include <stdexcept>
#include <string>

namespace hebbpca {
namespace {

[[noreturn]] void reject(const std::string& fault) {
  throw std::invalid_argument("The sparse matrix is malformed: " + fault + ".");
}

template <class Integer>
void check_range(const Integer* columns, Index count, Index limit) {
  constexpr Index chunk = 1 << 16;
  // Cast to unsigned, a negative index is too large. One comparison in its own width vectorises.
  using Unsigned = std::make_unsigned_t<Integer>;
  const auto bound =
      static_cast<Unsigned>(std::min<Index>(limit, std::numeric_limits<Integer>::max()));
  const auto outside = [bound](Integer column) { return static_cast<Unsigned>(column) >= bound; };
  for (Index first = 0; first < count; first += chunk) {
    checkpoint();
    const Integer* end = columns + std::min(first + chunk, count);
    int faults = 0;
    for (const Integer* column = columns + first; column < end; ++column)
      faults |= outside(*column);
    if (faults != 0)
      reject("the index " + std::to_string(*std::find_if(columns + first, end, outside)) +
             " is outside 0 to " + std::to_string(limit - 1));
  }
}

}  // namespace

void CsrMatrix::check_structure() const {
  check_starts();
  check_columns({0, rows});
}

void CsrMatrix::check_starts() const {
  if (starts.size != rows + 1)
    reject("indptr has " + std::to_string(starts.size) + " entries, not " +
           std::to_string(rows + 1));
  if (starts[0] != 0) reject("indptr starts at " + std::to_string(starts[0]) + ", not 0");
  for (Index i = 0; i < rows; ++i)
    if (starts[i + 1] < starts[i]) reject("indptr decreases after position " + std::to_string(i));
  if (nonzeros() > std::min(columns.size, values.cols))
    reject("indptr ends at " + std::to_string(nonzeros()) + ", past the end of indices or data");
}

void CsrMatrix::check_columns(Range some_rows) const {
  const Index first = starts[some_rows.first], count = starts[some_rows.end()] - first;
  if (columns.wide)
    check_range(static_cast<const std::int64_t*>(columns.data) + first, count, cols);
  else
    check_range(static_cast<const std::int32_t*>(columns.data) + first, count, cols);
}

Range CsrMatrix::share_of_rows(int part, int n_parts) const {
  const Range work = share_of(nonzeros() + csr_row_overhead * rows, part, n_parts);
  const auto row_at = [&](Index done) {
    Index row = 0;
    for (Index step = std::bit_ceil<std::size_t>(rows); step > 0; step /= 2)
      if (row + step <= rows && starts[row + step] + csr_row_overhead * (row + step) <= done)
        row += step;
    return row;
  };
  return {row_at(work.first), row_at(work.end()) - row_at(work.first)};
}

}  // namespace hebbpca
