#include "rows/csr.hpp"

#include <bit>
#include <stdexcept>
#include <string>

namespace hebbpca {
namespace {

[[noreturn]] void reject(const std::string& fault) {
  throw std::invalid_argument("The sparse matrix is malformed: " + fault + ".");
}

template <class Integer>
void check_columns(const Integer* columns, Index count, Index limit) {
  constexpr Index chunk = 1 << 16;
  const auto outside = [limit](Integer column) { return column < 0 || column >= limit; };
  for (Index first = 0; first < count; first += chunk) {
    checkpoint();
    const Integer* end = columns + std::min(first + chunk, count);
    if (std::count_if(columns + first, end, outside) > 0)
      reject("the index " + std::to_string(*std::find_if(columns + first, end, outside)) +
             " is outside 0 to " + std::to_string(limit - 1));
  }
}

// Rewrites blocks so that each full column has exactly one entry a row, already centred.
class Filler {
 public:
  Filler(const FullColumns& full, const Vector& centre) : full_(full), centre_(centre) {}

  CsrBlock fill(const CsrBlock& block) {
    starts_.assign(1, 0);
    columns_.clear();
    values_.clear();
    for (Index i = 0; i < block.rows.count; ++i) {
      const Index first = starts_.back();
      columns_.insert(columns_.end(), full_.columns.begin(), full_.columns.end());
      values_.resize(columns_.size());
      for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) {
        if (const Index slot = full_.slot_of[block.columns[e]]; slot >= 0) {
          values_[first + slot] += block.values[e];
        } else {
          columns_.push_back(block.columns[e]);
          values_.push_back(block.values[e]);
        }
      }
      for (Index slot = 0; slot < std::ssize(full_.columns); ++slot)
        values_[first + slot] -= centre_[full_.columns[slot]];
      starts_.push_back(std::ssize(columns_));
    }
    return {block.rows, starts_.data(), columns_.data(), values_.data()};
  }

 private:
  const FullColumns& full_;
  const Vector& centre_;
  std::vector<Index> starts_;
  std::vector<std::int32_t> columns_;
  Vector values_;
};

}  // namespace

void CsrMatrix::check_structure() const {
  if (starts.size != rows + 1)
    reject("indptr has " + std::to_string(starts.size) + " entries, not " +
           std::to_string(rows + 1));
  if (starts[0] != 0) reject("indptr starts at " + std::to_string(starts[0]) + ", not 0");
  for (Index i = 0; i < rows; ++i)
    if (starts[i + 1] < starts[i]) reject("indptr decreases after position " + std::to_string(i));
  if (nonzeros() > std::min(columns.size, values.cols))
    reject("indptr ends at " + std::to_string(nonzeros()) + ", past the end of indices or data");
  if (columns.wide)
    check_columns(static_cast<const std::int64_t*>(columns.data), nonzeros(), cols);
  else
    check_columns(static_cast<const std::int32_t*>(columns.data), nonzeros(), cols);
}

Range CsrMatrix::share_of_rows(int part, int n_parts) const {
  constexpr Index row_overhead = 4;  // in entries
  const Range work = share_of(nonzeros() + row_overhead * rows, part, n_parts);
  const auto row_at = [&](Index done) {
    Index row = 0;
    for (Index step = std::bit_ceil<std::size_t>(rows); step > 0; step /= 2)
      if (row + step <= rows && starts[row + step] + row_overhead * (row + step) <= done)
        row += step;
    return row;
  };
  return {row_at(work.first), row_at(work.end()) - row_at(work.first)};
}

void for_each_block(const CsrMatrix& X, Range rows, const FullColumns& full, const Vector& centre,
                    const std::function<void(const CsrBlock&)>& body) {
  constexpr Index block_entries = 8192, block_rows = 512;
  const Index per_row = std::ssize(full.columns);
  std::vector<Index> starts(block_rows + 1);
  std::vector<std::int32_t> narrowed;
  Matrix<double> scratch;
  Filler filler(full, centre);

  for (Index first = rows.first; first < rows.end();) {
    checkpoint();
    const Index offset = X.starts[first], most = std::min(block_rows, rows.end() - first);
    Index count = 0;
    for (; count < most && starts[count] + per_row * count < block_entries; ++count)
      starts[count + 1] = X.starts[first + count + 1] - offset;

    const Range entries{offset, starts[count]};
    if (X.columns.wide) {
      const auto* wide = static_cast<const std::int64_t*>(X.columns.data) + offset;
      narrowed.assign(wide, wide + entries.count);
    }
    const CsrBlock block{{first, count},
                         starts.data(),
                         X.columns.wide ? narrowed.data()
                                        : static_cast<const std::int32_t*>(X.columns.data) + offset,
                         rows_of(X.values.tile({0, 1}, entries), scratch).data()};
    body(per_row > 0 ? filler.fill(block) : block);
    first += count;
  }
}

}  // namespace hebbpca
