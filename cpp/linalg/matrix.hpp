// Matrices that own their memory, and views that know their shape.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <type_traits>
#include <vector>

namespace hebbpca {

using Index = std::ptrdiff_t;
using Vector = std::vector<double>;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

// Someone else's elements. Strides count elements; BLAS needs one of the two to be 1.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 1, col_stride = 1;

  static View row_major(T* first, Index n_rows, Index n_cols) {
    return {first, n_rows, n_cols, n_cols, 1};
  }

  T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
  T* row(Index i) const { return data + i * row_stride; }
  T* col(Index j) const { return data + j * col_stride; }

  View t() const { return {data, cols, rows, col_stride, row_stride}; }
  View row_range(Index first, Index count) const {
    return {row(first), count, cols, row_stride, col_stride};
  }
  View col_range(Index first, Index count) const {
    return {col(first), rows, count, row_stride, col_stride};
  }

  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, row_stride, col_stride};
  }
};

// A read-only argument. It takes no part in deduction, so matrices and views convert to it.
template <class T>
using In = std::type_identity_t<View<const T>>;

template <class From, class To>
void copy(View<From> from, View<To> to) {
  if (to.row_stride > to.col_stride) {
    from = from.t();
    to = to.t();
  }
  for (Index j = 0; j < to.cols; ++j)
    for (Index i = 0; i < to.rows; ++i) to(i, j) = static_cast<To>(from(i, j));
}

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
using Memory = std::unique_ptr<void, Free>;

// Fills `memory`, and returns a place in it that is aligned to a cache line. Throws std::bad_alloc.
void* allocate(Memory& memory, Index rows, Index cols, std::size_t element_size);

// Column-major, so that each column (a weight vector, a basis vector) is contiguous.
template <class T>
class Matrix : public View<T> {
 public:
  Matrix() = default;
  Matrix(Index n_rows, Index n_cols) : Matrix(uninitialized(n_rows, n_cols)) { fill(0); }
  template <class From>
  explicit Matrix(View<From> from) : Matrix(uninitialized(from.rows, from.cols)) {
    copy(from, *this);
  }

  static Matrix uninitialized(Index n_rows, Index n_cols) {
    Matrix matrix;
    T* const first = static_cast<T*>(allocate(matrix.memory_, n_rows, n_cols, sizeof(T)));
    static_cast<View<T>&>(matrix) = {first, n_rows, n_cols, 1, n_rows};
    return matrix;
  }

  Matrix clone() const { return Matrix(View<T>(*this)); }
  Index size() const { return this->rows * this->cols; }
  void fill(T value) { std::fill_n(this->data, size(), value); }

 private:
  Memory memory_;
};

}  // namespace hebbpca
