#include "rows/column_rows.hpp"

#include <stdexcept>
#include <utility>

namespace hebbpca {
namespace {

template <class T>
void cast(const StoredArray& from, View<T> to) {
  with_active_isa([&](auto isa) { CastKernels<isa.value, T>::cast(from, to); });
}

// A tile reads a short run of each of many columns, which no processor foresees.
void fetch_ahead(const StoredArray& column, Range rows) {
  if (column.row_stride != column.element_size) return;
  const Index end = std::min(rows.end(), column.rows) * column.element_size;
  for (Index at = rows.first * column.element_size; at < end; at += cache_line)
    __builtin_prefetch(column.data + at, 0, 2);
}

class Group {
 public:
  Group(ColumnGroup chunks, Index first_col)
      : cols{first_col, chunks.front().cols}, chunks_(std::move(chunks)) {
    Index end = 0;
    for (const StoredArray& chunk : chunks_) ends_.push_back(end += chunk.rows);
  }

  // `wanted` are some of its columns, counted in the whole row.
  template <class T>
  void read_rows(Range rows, Range wanted, View<T> to) const {
    for_each_chunk(rows, [&](const StoredArray& chunk, Range part, Index done) {
      cast(chunk.tile(part, {wanted.first - cols.first, wanted.count}),
           to.row_range(done, part.count));
    });
  }

  // `column` is counted in the whole row. The `ahead` rows after these are fetched meanwhile.
  template <class T>
  void read_column(Range rows, Index column, T* to, Index ahead) const {
    for_each_chunk(rows, [&](const StoredArray& chunk, Range part, Index done) {
      fetch_ahead(chunk, {part.end(), ahead});
      cast(chunk.tile(part, {column - cols.first, 1}).t(),
           View<T>::row_major(to + done, 1, part.count));
    });
  }

  Range cols;

 private:
  // Calls visit(chunk, its share of the rows, how many of the rows came before).
  template <class Visit>
  void for_each_chunk(Range rows, Visit visit) const {
    Index row = rows.first;
    for (Index i = std::ranges::upper_bound(ends_, row) - ends_.begin(); row < rows.end(); ++i) {
      const Index count = std::min(rows.end(), ends_[i]) - row;
      visit(chunks_[i], Range{row - (ends_[i] - chunks_[i].rows), count}, row - rows.first);
      row += count;
    }
  }

  ColumnGroup chunks_;
  std::vector<Index> ends_;  // the row after each chunk's last
};

DenseLayout layout_of(const std::vector<ColumnGroup>& groups) {
  DenseLayout layout{.fits_float32 = true};
  double row_bytes = 0;
  for (const ColumnGroup& group : groups) {
    Index rows = 0;
    for (const StoredArray& chunk : group) {
      if (chunk.cols != group.front().cols)
        throw std::invalid_argument("the chunks' widths differ");
      rows += chunk.rows;
      layout.fits_float32 = layout.fits_float32 && chunk.fits_float32();
    }
    if (rows == 0 || (layout.rows != 0 && rows != layout.rows))
      throw std::invalid_argument("the columns must have one length, above 0");
    layout.rows = rows;
    layout.cols += group.front().cols;
    row_bytes += 1.0 * group.front().cols * group.front().element_size;
  }
  if (layout.cols == 0) throw std::invalid_argument("rows cannot be empty");
  layout.element_bytes = row_bytes / layout.cols;
  layout.holds_bytes = layout.element_bytes == 1;
  layout.offers_columns = layout.is_column_major = 2 * std::ssize(groups) > layout.cols;
  return layout;
}

class ColumnRows : public DenseRows {
 public:
  explicit ColumnRows(std::vector<ColumnGroup> groups) : DenseRows(layout_of(groups)) {
    for (ColumnGroup& chunks : groups) {
      const Group& added = groups_.emplace_back(std::move(chunks), std::ssize(group_of_column_));
      group_of_column_.resize(added.cols.end(), std::ssize(groups_) - 1);
    }
  }

  In<float> tile(Range rows, Range cols, Matrix<float>& scratch) const override {
    return gather(rows, cols, scratch);
  }
  In<double> tile(Range rows, Range cols, Matrix<double>& scratch) const override {
    return gather(rows, cols, scratch);
  }
  In<float> columns(Range rows, Range cols, Matrix<float>& scratch) const override {
    return side_by_side(rows, cols, scratch);
  }
  In<double> columns(Range rows, Range cols, Matrix<double>& scratch) const override {
    return side_by_side(rows, cols, scratch);
  }

 private:
  const Group& group_at(Index column) const { return groups_[group_of_column_[column]]; }

  template <class T>
  View<const T> side_by_side(Range rows, Range cols, Matrix<T>& scratch) const {
    const View<T> runs = room_for_rows(scratch, cols.count, rows.count);
    for (Index j = cols.first; j < cols.end(); ++j)
      group_at(j).read_column(rows, j, runs.row(j - cols.first), 0);
    return runs;
  }

  template <class T>
  View<const T> gather(Range rows, Range cols, Matrix<T>& scratch) const {
    // Lone columns are laid side by side in a patch that stays in cache, and turned together.
    constexpr Index patch_width = 32, size = sizeof(T);
    auto patch = Matrix<T>::uninitialized(rows.count, patch_width);
    const View<T> tile = room_for_rows(scratch, rows.count, cols.count);
    for (Index j = cols.first, count = 0; j < cols.end(); j += count) {
      if (const Group& group = group_at(j); group.cols.count > 1) {
        count = std::min(group.cols.end(), cols.end()) - j;
        group.read_rows(rows, {j, count}, tile.col_range(j - cols.first, count));
        continue;
      }
      const Index most = std::min(patch_width, cols.end() - j);
      for (count = 0; count < most && group_at(j + count).cols.count == 1; ++count)
        group_at(j + count).read_column(rows, j + count, patch.col(count), rows.count);
      cast({.data = reinterpret_cast<const std::byte*>(patch.data()),
            .rows = rows.count,
            .cols = count,
            .row_stride = size,
            .col_stride = size * rows.count,
            .element_size = size},
           tile.col_range(j - cols.first, count));
    }
    return tile;
  }

  std::vector<Group> groups_;
  std::vector<Index> group_of_column_;
};

}  // namespace

std::shared_ptr<DenseRows> column_rows(std::vector<ColumnGroup> groups) {
  return std::make_shared<ColumnRows>(std::move(groups));
}

}  // namespace hebbpca
