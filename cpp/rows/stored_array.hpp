// An array of numbers as its owner stores it: any type, byte order and strides.
#pragma once

#include <cstdint>

#include "linalg/thin_products.hpp"
#include "platform/isa.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

struct StoredArray {
  const std::byte* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // in bytes
  char kind = 'f';                       // b(ool), i(nt), u(nsigned), f(loat), B(float16)
  Index element_size = 8;
  bool swapped = false;

  bool fits_float32() const { return element_size <= (kind == 'f' ? 4 : 2); }

  StoredArray tile(Range row_range, Range col_range) const {
    StoredArray part = *this;
    part.data += row_range.first * row_stride + col_range.first * col_stride;
    part.rows = row_range.count;
    part.cols = col_range.count;
    return part;
  }

  StoredArray t() const {
    return {data, cols, rows, col_stride, row_stride, kind, element_size, swapped};
  }

  // Whether the rows can be used where they lie, as contiguous Ts.
  template <class T>
  bool has_rows_of() const {
    constexpr Index size = sizeof(T);
    return kind == 'f' && element_size == size && !swapped && (col_stride == size || cols == 1) &&
           row_stride % size == 0 && reinterpret_cast<std::uintptr_t>(data) % size == 0;
  }

  // The memory of some rows, if they lie close enough together to fetch it whole.
  Upcoming memory_of(Range row_range) const {
    const bool compact = row_stride > 0 && col_stride > 0 && row_stride >= cols * col_stride &&
                         row_stride <= 2 * cols * element_size;
    const Index count = std::min(row_range.count, rows - row_range.first);
    if (!compact || count <= 1) return {};
    return {data + row_range.first * row_stride, (count - 1) * row_stride + cols * col_stride};
  }
};

template <Isa isa, class T>
struct CastKernels {
  static void cast(const StoredArray& from, View<T> to);
};

// Contiguous rows of this shape in `scratch`, which grows if it must.
template <class T>
View<T> room_for_rows(Matrix<T>& scratch, Index rows, Index cols) {
  if (scratch.rows() < cols || scratch.cols() < rows) scratch = staggered_columns<T>(cols, rows);
  return scratch.t().row_range(0, rows).col_range(0, cols);
}

// The array as contiguous rows of T: itself if it is that already, or else a copy in `scratch`.
template <class T>
View<const T> rows_of(const StoredArray& array, Matrix<T>& scratch) {
  if (array.has_rows_of<T>())
    return {reinterpret_cast<const T*>(array.data), array.rows, array.cols,
            array.row_stride / Index{sizeof(T)}, 1};
  const View<T> rows = room_for_rows(scratch, array.rows, array.cols);
  with_active_isa([&](auto isa) { CastKernels<isa.value, T>::cast(array, rows); });
  return rows;
}

}  // namespace hebbpca
