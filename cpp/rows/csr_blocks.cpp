#include "rows/csr_blocks.hpp"

namespace hebbpca {

void for_each_block_of(const CsrMatrix& X, Range rows, Index added_per_row,
                       const BlockVisitor& visit) {
  constexpr Index block_entries = 8192;  // a block stays in the L2 cache
  const Index block_rows = most_block_rows(X.cols);
  std::vector<Index> starts(block_rows + 1);
  std::vector<std::int32_t> narrowed;
  Matrix<double> scratch;

  for (Index first = rows.first; first < rows.end();) {
    checkpoint();
    const Index skipped = X.starts[first], most = std::min(block_rows, rows.end() - first);
    Index count = 0;
    for (; count < most && starts[count] + added_per_row * count < block_entries; ++count)
      starts[count + 1] = X.starts[first + count + 1] - skipped;

    const Range entries{skipped, starts[count]};
    const std::int32_t* columns = nullptr;
    if (X.columns.wide) {
      const auto* wide = static_cast<const std::int64_t*>(X.columns.data) + skipped;
      narrowed.assign(wide, wide + entries.count);
      columns = narrowed.data();
    } else {
      columns = static_cast<const std::int32_t*>(X.columns.data) + skipped;
    }
    const double* values = rows_of(X.values.tile({0, 1}, entries), scratch).data();
    visit({{first, count}, starts.data(), columns, values});
    first += count;
  }
}

bool RepeatAdder::ascend(const std::int32_t* columns, Index count) {
  int descents = 0;  // a loop with no early exit is vectorised
  for (Index e = 1; e < count; ++e) descents |= columns[e] <= columns[e - 1];
  return descents == 0;
}

Index RepeatAdder::add_up(std::int32_t* columns, double* values, Index count) {
  if (ascend(columns, count)) return count;
  place_of_.resize(width_, -1);
  std::int32_t kept = 0;
  for (Index e = 0; e < count; ++e) {
    std::int32_t& place = place_of_[columns[e]];
    if (place >= 0) {
      values[place] += values[e];
    } else {
      place = kept++;
      columns[place] = columns[e];
      values[place] = values[e];
    }
  }
  for (Index e = 0; e < kept; ++e) place_of_[columns[e]] = -1;
  return kept;
}

}  // namespace hebbpca
