// Products of a few long rows with a few long columns, where GEMM would spend its time packing.
#pragma once

#include <cstdint>
#include <span>

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"
#include "platform/prefetching.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {

// What is subtracted from X in registers: nothing, a number for each column, or one for each row.
template <class T>
struct Centre {
  std::span<const T> values{};
  bool is_of_rows = false;

  static Centre of_rows(std::span<const T> numbers) { return {numbers, true}; }
  T at(Index row, Index col) const { return values.empty() ? 0 : values[is_of_rows ? row : col]; }
};

// The arithmetic of T also takes X as numbers of this type, and widens them in registers.
template <class T>
using Narrower = std::conditional_t<std::is_same_v<T, double>, float, std::uint8_t>;

// X has contiguous rows; W and H have contiguous columns.
template <Isa isa, class T, class Stored = T>
struct ThinKernels {
  static void forward(In<Stored> X, Centre<T> centre, In<T> W, View<T> O, Upcoming upcoming);
  static void backward(In<Stored> X, Centre<T> centre, In<T> O, View<T> H, Upcoming upcoming);
};

// Tiles whose rows come in multiples of this fill the registers of every instruction set.
constexpr Index thin_tile_rows = 12;

// Whether the kernels beat GEMM for p columns of length n.
inline bool thin_kernels_suit(Index n, Index p) {
  const Index widest = active_isa() == Isa::avx512 ? tuning::widest_for_avx512_thin_kernels
                                                   : tuning::widest_for_thin_kernels;
  return active_isa_fuses() && n >= tuning::narrowest_for_thin_kernels && p <= widest;
}

// O = (X − centre)W
template <class T, class Stored = T>
void thin_forward(In<Stored> X, Centre<T> centre, In<T> W, View<T> O, Upcoming upcoming = {}) {
  with_active_isa(
      [&](auto isa) { ThinKernels<isa.value, T, Stored>::forward(X, centre, W, O, upcoming); });
}

// H += (X − centre)ᵀO
template <class T, class Stored = T>
void thin_backward(In<Stored> X, Centre<T> centre, In<T> O, View<T> H, Upcoming upcoming = {}) {
  with_active_isa(
      [&](auto isa) { ThinKernels<isa.value, T, Stored>::backward(X, centre, O, H, upcoming); });
}

// A spacing for columns of `rows` at which they are aligned, and share no cache sets.
template <class T>
Index staggered_length(Index rows) {
  constexpr Index line = cache_line / sizeof(T);
  return rows < 16 * line ? round_up(rows, line) : round_up(rows, 16 * line) + 5 * line;
}

template <class T>
Matrix<T> staggered_columns(Index rows, Index cols) {
  return Matrix<T>(staggered_length<T>(rows), cols);
}

}  // namespace hebbpca
