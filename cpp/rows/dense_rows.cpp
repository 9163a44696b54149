#include "rows/dense_rows.hpp"

#include <utility>

namespace hebbpca {
namespace {

class ChosenColumns : public DenseRows {
 public:
  ChosenColumns(std::shared_ptr<const DenseRows> all, const std::vector<std::int32_t>& columns)
      : DenseRows(narrowed(all->layout, std::ssize(columns))),
        all_(std::move(all)),
        columns_(columns),
        run_lengths_(columns.size(), 1) {
    for (Index j = std::ssize(columns) - 2; j >= 0; --j)
      if (columns[j] + 1 == columns[j + 1]) run_lengths_[j] += run_lengths_[j + 1];
    const auto n_runs = std::ranges::count(run_lengths_, 1);
    has_long_runs_ = std::ssize(columns) >= 16 * n_runs;  // a call to copy takes about 16 loads
  }

  In<float> tile(Range rows, Range cols, Matrix<float>& scratch) const override {
    return gather(rows, cols, scratch);
  }
  In<double> tile(Range rows, Range cols, Matrix<double>& scratch) const override {
    return gather(rows, cols, scratch);
  }
  Upcoming memory_of(Range rows) const override { return all_->memory_of(rows); }

 private:
  static DenseLayout narrowed(DenseLayout all, Index width) {
    all.element_bytes *= static_cast<double>(all.cols) / width;
    all.cols = width;
    all.is_in_place = all.offers_columns = false;
    return all;
  }

  template <class T>
  View<const T> gather(Range rows, Range cols, Matrix<T>& scratch) const {
    const Index first = columns_[cols.first], last = columns_[cols.end() - 1];
    Matrix<T> decoded_span;
    const View<const T> span = all_->tile(rows, {first, last + 1 - first}, decoded_span);
    const View<T> chosen = room_for_rows(scratch, rows.count, cols.count);
    const std::int32_t* const columns = &columns_[cols.first];
    for (Index i = 0; i < rows.count; ++i) {
      const T* const from = span.row(i);
      T* const to = chosen.row(i);
      if (has_long_runs_) {
        for (Index j = 0, count = 0; j < cols.count; j += count) {
          count = std::min<Index>(run_lengths_[cols.first + j], cols.count - j);
          std::copy_n(from + (columns[j] - first), count, to + j);
        }
      } else {
        for (Index j = 0; j < cols.count; ++j) to[j] = from[columns[j] - first];
      }
    }
    return chosen;
  }

  std::shared_ptr<const DenseRows> all_;
  std::vector<std::int32_t> columns_;
  std::vector<std::int32_t> run_lengths_;  // how many neighbours are chosen, from each column on
  bool has_long_runs_;                     // as a field's cells between its coasts are
};

DenseLayout with_rows(DenseLayout layout, Index rows) {
  layout.rows = rows;
  return layout;
}

class RowRange : public DenseRows {
 public:
  RowRange(std::shared_ptr<const DenseRows> whole, Range rows)
      : DenseRows(with_rows(whole->layout, rows.count)),
        whole_(std::move(whole)),
        first_(rows.first) {}

  In<float> tile(Range rows, Range cols, Matrix<float>& scratch) const override {
    return whole_->tile(in_whole(rows), cols, scratch);
  }
  In<double> tile(Range rows, Range cols, Matrix<double>& scratch) const override {
    return whole_->tile(in_whole(rows), cols, scratch);
  }
  In<float> columns(Range rows, Range cols, Matrix<float>& scratch) const override {
    return whole_->columns(in_whole(rows), cols, scratch);
  }
  In<double> columns(Range rows, Range cols, Matrix<double>& scratch) const override {
    return whole_->columns(in_whole(rows), cols, scratch);
  }

 private:
  Range in_whole(Range rows) const { return {first_ + rows.first, rows.count}; }

  std::shared_ptr<const DenseRows> whole_;
  Index first_;
};

}  // namespace

ArrayRows::ArrayRows(const StoredArray& X)
    : DenseRows({.rows = X.rows,
                 .cols = X.cols,
                 .element_bytes = static_cast<double>(X.element_size),
                 .fits_float32 = X.fits_float32(),
                 .is_in_place = X.has_rows_of<float>() || X.has_rows_of<double>(),
                 .is_column_major = std::abs(X.row_stride) < std::abs(X.col_stride),
                 .offers_columns = X.row_stride == X.element_size && X.cols > 1,
                 .holds_bytes = X.element_size == 1}),
      X_(X) {}

In<float> ArrayRows::tile(Range rows, Range cols, Matrix<float>& scratch) const {
  return rows_of(X_.tile(rows, cols), scratch);
}

In<double> ArrayRows::tile(Range rows, Range cols, Matrix<double>& scratch) const {
  return rows_of(X_.tile(rows, cols), scratch);
}

In<float> ArrayRows::columns(Range rows, Range cols, Matrix<float>& scratch) const {
  return rows_of(X_.tile(rows, cols).t(), scratch);
}

In<double> ArrayRows::columns(Range rows, Range cols, Matrix<double>& scratch) const {
  return rows_of(X_.tile(rows, cols).t(), scratch);
}

In<std::uint8_t> ArrayRows::bytes() const {
  if (X_.kind != 'u' || X_.element_size != 1) return {};
  return {reinterpret_cast<const std::uint8_t*>(X_.data), X_.rows, X_.cols, X_.row_stride,
          X_.col_stride};
}

Upcoming ArrayRows::memory_of_columns(Range rows, Range cols) const {
  if (cols.end() > X_.cols) return {};
  return {X_.tile(rows, cols).data, rows.count * X_.row_stride, cols.count, X_.col_stride};
}

std::shared_ptr<const DenseRows> chosen_columns(std::shared_ptr<const DenseRows> rows,
                                                const Decoding& decoding) {
  if (decoding.columns.empty()) return rows;
  return std::make_shared<ChosenColumns>(std::move(rows), decoding.columns);
}

std::shared_ptr<DenseRows> row_range(std::shared_ptr<const DenseRows> whole, Range rows) {
  if (rows.first < 0 || rows.count < 1 || rows.end() > whole->layout.rows)
    throw std::invalid_argument("the range must hold one or more of the rows");
  return std::make_shared<RowRange>(std::move(whole), rows);
}

}  // namespace hebbpca
