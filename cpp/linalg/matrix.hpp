// Matrices that own their memory, and views that know their shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "platform/memory.hpp"

namespace hebbpca {

using Vector = std::vector<double>;

// Someone else's elements. Like a pointer, it can write to them unless T is const.
// Strides count elements; BLAS needs one of the two to be 1.
template <class T>
class View {
 public:
  View() = default;
  View(T* first, Index n_rows, Index n_cols, Index between_rows, Index between_cols)
      : data_(first),
        rows_(n_rows),
        cols_(n_cols),
        row_stride_(between_rows),
        col_stride_(between_cols) {}

  static View row_major(T* first, Index n_rows, Index n_cols) {
    return {first, n_rows, n_cols, n_cols, 1};
  }

  T* data() const { return data_; }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index row_stride() const { return row_stride_; }
  Index col_stride() const { return col_stride_; }

  T& operator()(Index i, Index j) const { return data_[i * row_stride_ + j * col_stride_]; }
  T* row(Index i) const { return data_ + i * row_stride_; }
  T* col(Index j) const { return data_ + j * col_stride_; }

  View view() const { return *this; }
  View t() const { return {data_, cols_, rows_, col_stride_, row_stride_}; }
  View row_range(Index first, Index count) const {
    return {row(first), count, cols_, row_stride_, col_stride_};
  }
  View col_range(Index first, Index count) const {
    return {col(first), rows_, count, row_stride_, col_stride_};
  }

  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data_, rows_, cols_, row_stride_, col_stride_};
  }

 private:
  T* data_ = nullptr;
  Index rows_ = 0, cols_ = 0, row_stride_ = 1, col_stride_ = 1;
};

// A read-only argument. It takes no part in deduction, so matrices and views convert to it.
template <class T>
using In = std::type_identity_t<View<const T>>;

// Between matrices or views of one shape, and of any element types.
template <class From, class To>
void copy(const From& source, To&& target) {
  auto from = source.view();
  auto to = target.view();
  if (to.row_stride() > to.col_stride()) {
    from = from.t();
    to = to.t();
  }
  for (Index j = 0; j < to.cols(); ++j)
    for (Index i = 0; i < to.rows(); ++i) to(i, j) = from(i, j);
}

// Column-major, so that each column (a weight vector, a basis vector) is contiguous.
// A const matrix gives out read-only views.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index n_rows, Index n_cols) : Matrix(uninitialized(n_rows, n_cols)) { fill(0); }
  template <class From>
  explicit Matrix(View<From> from) : Matrix(uninitialized(from.rows(), from.cols())) {
    copy(from, view_);
  }

  static Matrix uninitialized(Index n_rows, Index n_cols) {
    Matrix matrix;
    T* const first = static_cast<T*>(allocate(matrix.memory_, n_rows, n_cols, sizeof(T)));
    matrix.view_ = {first, n_rows, n_cols, 1, n_rows};
    return matrix;
  }

  Index rows() const { return view_.rows(); }
  Index cols() const { return view_.cols(); }
  Index size() const { return rows() * cols(); }
  Matrix clone() const { return Matrix(view_); }

  void fill(T value) { std::fill_n(data(), size(), value); }
  void keep_columns(Index count) { view_ = view_.col_range(0, std::min(count, cols())); }

  View<T> view() { return view_; }
  operator View<T>() { return view_; }
  T* data() { return view_.data(); }
  T& operator()(Index i, Index j) { return col(j)[i]; }
  T* col(Index j) { return view_.col(j); }
  View<T> t() { return view_.t(); }
  View<T> row_range(Index first, Index count) { return view_.row_range(first, count); }
  View<T> col_range(Index first, Index count) { return view_.col_range(first, count); }

  In<T> view() const { return view_; }
  operator View<const T>() const { return view_; }
  const T* data() const { return view_.data(); }
  const T& operator()(Index i, Index j) const { return col(j)[i]; }
  const T* col(Index j) const { return view_.col(j); }
  In<T> t() const { return view_.t(); }
  In<T> row_range(Index first, Index count) const { return view_.row_range(first, count); }
  In<T> col_range(Index first, Index count) const { return view_.col_range(first, count); }

 private:
  Memory memory_;
  View<T> view_;
};

// A ← diag(A)
template <class T>
void keep_diagonal(Matrix<T>& A) {
  for (Index j = 0; j < A.cols(); ++j)
    for (Index i = 0; i < A.rows(); ++i)
      if (i != j) A(i, j) = 0;
}

// A ← triu(A): the diagonal, and what lies above it
template <class T>
void keep_upper_triangle(Matrix<T>& A) {
  for (Index j = 0; j < A.cols(); ++j)
    for (Index i = j + 1; i < A.rows(); ++i) A(i, j) = 0;
}

template <class T>
bool all_finite(In<T> A) {
  for (Index j = 0; j < A.cols(); ++j)
    for (Index i = 0; i < A.rows(); ++i)
      if (!std::isfinite(A(i, j))) return false;
  return true;
}

}  // namespace hebbpca
