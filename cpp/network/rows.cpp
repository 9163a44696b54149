#include "network/rows.hpp"

#include <numeric>
#include <stdexcept>

namespace hebbpca::network {

template <class T>
Rows<T>::Rows(In<T> dense) : dense_(dense) {
  if (dense.cols() > 1 && dense.col_stride() != 1)
    throw std::invalid_argument("rows must be packed");
}

template <class T>
Rows<T>::Rows(std::span<const T> values, std::span<const std::int32_t> columns,
              std::span<const Index> starts, Index n_cols, std::span<const T> background)
    : dense_{nullptr, std::ssize(starts) - 1, n_cols, 1, 1},
      values_(values),
      background_(background),
      columns_(columns),
      starts_(starts) {
  if (starts.empty() || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
      starts.back() > std::ssize(values) || values.size() != columns.size())
    throw std::invalid_argument("the sparse matrix's indptr does not describe its data");
  const auto outside = [n_cols](std::int32_t j) { return j < 0 || j >= n_cols; };
  if (std::ranges::any_of(columns.first(starts.back()), outside))
    throw std::invalid_argument("the sparse matrix has a column index out of range");
  if (!background.empty() && std::ssize(background) != n_cols)
    throw std::invalid_argument("the background has the wrong width");
}

template <class T>
double Rows<T>::stored_per_row() const {
  return is_sparse() ? static_cast<double>(starts_.back()) / n_rows() : n_cols();
}

template <class T>
void Rows<T>::gather(RowList rows, View<T> tile) const {
  const Index count = std::ssize(rows), width = n_cols();
  if (is_sparse()) {
    for (Index i = 0; i < count; ++i) {
      T* row = tile.row(i);
      if (background_.empty()) std::fill_n(row, width, T{0});
      std::ranges::copy(background_, row);
      for (Index k = starts_[rows[i]]; k < starts_[rows[i] + 1]; ++k)
        row[columns_[k]] += values_[k];
    }
  } else if (width == 1) {
    for (Index i = 0; i < count; ++i) *tile.row(i) = *dense_.row(rows[i]);
  } else {
    // Shuffled rows come from main memory, and the processor cannot guess which is next.
    constexpr Index ahead = 8, line = 64 / sizeof(T);
    const Index fetched = std::min(width, 16 * line);
    for (Index i = -ahead; i < count; ++i) {
      if (i + ahead < count) {
        const T* later = dense_.row(rows[i + ahead]);
        for (Index j = 0; j < fetched; j += line) __builtin_prefetch(later + j);
        __builtin_prefetch(later + fetched - 1);
      }
      if (i >= 0) std::copy_n(dense_.row(rows[i]), width, tile.row(i));
    }
  }
}

template <class T>
void Rows<T>::gather_sparse(RowList rows, SparseRow<T>* tile) const {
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

template class Rows<float>;
template class Rows<double>;
template Departures<float> departures(In<float>, const float*, Workers&);
template Departures<double> departures(In<double>, const double*, Workers&);

}  // namespace hebbpca::network
