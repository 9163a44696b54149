// The work on one row, or on one pattern of gaps.
#pragma once

#include <cstdint>
#include <span>

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca::gaps {

using Listed = std::span<const std::int32_t>;

// The kernels take listed columns, and rows of a k×k matrix, this many at a time.
constexpr Index at_once = 4;

// Matrices of k columns have contiguous rows, padded with zeros to this width.
template <class T>
constexpr Index padded(Index k) {
  return round_up(k, 64 / sizeof(T));
}

template <Isa isa, class T>
struct GapKernels {
  // Copies row − factor·mean with 0 for each NaN, and marks those with 1.
  static void mark_gaps(std::span<const double> row, double factor, const double* mean, T* values,
                        std::uint8_t* marks);

  // Lists the columns that have this mark, and returns their count. It writes up to 8 entries more.
  static Index list_marked(std::span<const std::uint8_t> marks, std::uint8_t mark,
                           std::int32_t* list);

  // A += sign·Σ uuᵀ over the listed rows u of U, for a symmetric A.
  static void add_outer_products(In<T> U, Listed list, T sign, View<T> A);

  // C += Σ uwᵀ over the listed rows u of U and w of W. C has room for a multiple of `at_once` rows.
  static void add_cross_products(In<T> U, In<T> W, Listed list, View<T> C);

  // A ← A⁻¹, for a positive definite A ≤ I whose pivots are known to be at least `least`.
  // Returns log |A|.
  static double invert(View<T> A, const double* least);

  // Finds Y, with a row for each listed row u of U, such that (I − Σ uuᵀ)⁻¹ = I + YᵀY.
  // Returns log |I − Σ uuᵀ|. Y is not finite if rounding leaves that matrix indefinite.
  static double factor_inverse(In<T> U, Listed list, View<T> Y);

  // s = Ab, for a symmetric A
  static void apply(In<T> A, const T* b, T* s);

  // Adds factor·uA to the row of `sums` of each listed row u of U. The list has a multiple of
  // `at_once` entries.
  static void add_row_products(In<T> U, Listed list, In<T> A, T factor, View<T> sums);

  // Sets a row's marked entries to 0, adds factor·row to `sums`, and returns ‖row‖². The entries'
  // squares are added to `all_squares` before that, and to `kept_squares` after.
  static double clear_gaps(std::span<T> row, const std::uint8_t* marks, double factor, double* sums,
                           T* kept_squares, T* all_squares);
};

}  // namespace hebbpca::gaps
