#include "network/rows.hpp"

#include <numeric>
#include <stdexcept>

#include "rows/csr.hpp"

namespace hebbpca::network {
namespace {

template <class T>
void gather_dense(In<T> X, RowList rows, View<T> tile) {
  const Index count = std::ssize(rows), width = X.cols();
  if (width == 1) {
    for (Index i = 0; i < count; ++i) *tile.row(i) = *X.row(rows[i]);
    return;
  }
  // Shuffled rows come from main memory, and the processor cannot guess which is next.
  constexpr Index ahead = 8, line = cache_line / sizeof(T);
  const Index fetched = std::min(width, 16 * line);
  for (Index i = -ahead; i < count; ++i) {
    if (i + ahead < count) {
      const T* later = X.row(rows[i + ahead]);
      for (Index j = 0; j < fetched; j += line) __builtin_prefetch(later + j);
      __builtin_prefetch(later + fetched - 1);
    }
    if (i >= 0) std::copy_n(X.row(rows[i]), width, tile.row(i));
  }
}

}  // namespace

template <class T>
Rows<T>::Rows(In<T> dense) : stored_(dense), n_rows_(dense.rows()), n_cols_(dense.cols()) {
  if (dense.cols() > 1 && dense.col_stride() != 1)
    throw std::invalid_argument("rows must be packed");
}

template <class T>
double Rows<T>::stored_per_row() const {
  return is_sparse() ? static_cast<double>(csr().nonzeros()) / n_rows_ : n_cols_;
}

template <class T>
void Rows<T>::gather(RowList rows, View<T> tile) const {
  if (is_sparse())
    csr().gather(rows, tile);
  else
    gather_dense(std::get<In<T>>(stored_), rows, tile);
}

template <class T>
CsrRows<T>::CsrRows(std::span<const T> values, std::span<const std::int32_t> columns,
                    std::span<const Index> starts, Index n_cols, std::optional<In<T>> background)
    : values_(values),
      columns_(columns),
      starts_(starts),
      n_cols_(n_cols),
      background_(background) {
  const CsrMatrix matrix{
      .rows = std::max<Index>(rows(), 0),
      .cols = n_cols,
      .starts = {.data = starts.data(), .size = std::ssize(starts), .wide = true},
      .columns = {.data = columns.data(), .size = std::ssize(columns), .wide = false},
      .values = {.data = std::as_bytes(values).data(),
                 .rows = 1,
                 .cols = std::ssize(values),
                 .col_stride = sizeof(T),
                 .element_size = sizeof(T)}};
  matrix.check_structure();
  if (background && background->cols() != n_cols)
    throw std::invalid_argument("the background has the wrong width");
}

template <class T>
void CsrRows<T>::gather(RowList rows, View<T> tile) const {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    T* row = tile.row(i);
    if (background_)
      std::copy_n(background_->data(), n_cols_, row);
    else
      std::fill_n(row, n_cols_, T{0});
    for (Index k = starts_[rows[i]]; k < starts_[rows[i] + 1]; ++k) row[columns_[k]] += values_[k];
  }
}

template <class T>
void CsrRows<T>::gather_entries(RowList rows, SparseRow<T>* tile) const {
  for (const Index i : rows) __builtin_prefetch(&starts_[i]);
  for (const Index i : rows) {
    const Index first = starts_[i], end = starts_[i + 1];
    *tile++ = {values_.data() + first, columns_.data() + first, end - first};
    for (const Index k : {first, end}) {
      __builtin_prefetch(values_.data() + k);
      __builtin_prefetch(columns_.data() + k);
    }
  }
}

template <class T>
Departures<T> departures(In<T> X, const T* background, Workers& workers) {
  const auto for_each_row = [&](auto body) {
    workers.split(X.rows(), static_cast<double>(X.rows()) * X.cols(), [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        if (i % 256 == 0) checkpoint();
        body(i, X.row(i));
      }
    });
  };
  Matrix<Index> starts(X.rows() + 1, 1);
  for_each_row([&](Index i, const T* row) {
    std::int32_t count = 0;
    for (Index j = 0; j < X.cols(); ++j) count += row[j] != background[j];
    starts.data()[i + 1] = count;
  });
  std::partial_sum(starts.data(), starts.data() + starts.size(), starts.data());

  auto values = Matrix<T>::uninitialized(starts.data()[X.rows()], 1);
  auto columns = Matrix<std::int32_t>::uninitialized(values.rows(), 1);
  for_each_row([&](Index i, const T* row) {
    const Index first = starts.data()[i], end = starts.data()[i + 1], width = X.cols();
    // Each column is written down and then kept or overwritten: there is no branch to mispredict.
    for (Index j = 0, k = first; k < end && j < width; ++j) {
      columns.data()[k] = j;
      k += row[j] != background[j];
    }
    for (Index k = first; k < end; ++k)
      values.data()[k] = row[columns.data()[k]] - background[columns.data()[k]];
  });
  return {std::move(values), std::move(columns), std::move(starts)};
}

template class CsrRows<float>;
template class CsrRows<double>;
template class Rows<float>;
template class Rows<double>;
template Departures<float> departures(In<float>, const float*, Workers&);
template Departures<double> departures(In<double>, const double*, Workers&);

}  // namespace hebbpca::network
