// Stored numbers to contiguous rows of float or double.
#include <bit>
#include <stdexcept>
#include <utility>

#include "platform/simd.hpp"
#include "rows/stored_array.hpp"

namespace hebbpca {
namespace {

struct Boolean {
  std::uint8_t byte;
  explicit operator float() const { return byte != 0 ? 1 : 0; }
};

struct Half {
  std::uint16_t bits;

  // Moves the fields into a float's places, and corrects the exponent's bias by 2¹¹².
  explicit operator float() const {
    const std::uint32_t size = (bits & 0x7fffU) << 13, sign = (bits & 0x8000U) << 16;
    const std::uint32_t not_finite = size >= 0x0f800000U ? 0x7f800000U : 0;
    return std::bit_cast<float>(size | sign | not_finite) * 0x1p112F;
  }
};

// The upper half of a float.
struct Bfloat16 {
  std::uint16_t bits;
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

template <class Stored, class T, bool swapped = false>
inline T element(const std::byte* at) {
  Stored value;
  if constexpr (swapped)
    std::reverse_copy(at, at + sizeof value, reinterpret_cast<std::byte*>(&value));
  else
    std::memcpy(&value, at, sizeof value);
  if constexpr (std::is_class_v<Stored>)
    return static_cast<float>(value);
  else
    return static_cast<T>(value);
}

// log₂ L rounds of interleaving the two halves of the registers transpose them.
template <class T, std::size_t... lane>
inline void transpose(Pack<T> (&square)[lanes<T>], std::index_sequence<lane...>) {
  constexpr Index L = lanes<T>;
  for (Index round = 1; round < L; round *= 2) {
    Pack<T> next[L];
    for (Index i = 0; i < L / 2; ++i) {
      const Pack<T> a = square[i], b = square[i + L / 2];
      next[2 * i] = __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * L)...);
      next[2 * i + 1] = __builtin_shufflevector(a, b, (L / 2 + lane / 2 + lane % 2 * L)...);
    }
    for (Index i = 0; i < L; ++i) square[i] = next[i];
  }
}

// Goes down the columns of a narrow band at a time, which suits any strides.
template <class Stored, class T, bool swapped>
void cast_strided(const StoredArray from, View<T> to) {
  constexpr Index L = lanes<T>, size = sizeof(Stored);
  const bool by_columns = std::abs(from.row_stride) < std::abs(from.col_stride);
  const Index band = by_columns ? L : from.cols;
  for (Index first = 0; first < from.cols; first += band) {
    const Index end = std::min(first + band, from.cols);
    Index i = 0;
    if (!swapped && by_columns && from.row_stride == size && end - first == L) {
      const Index ahead = first + 3 * L <= from.cols ? 2 * L * from.col_stride : 0;
      for (; i + L <= from.rows; i += L) {
        Pack<T> square[L];
        for (Index c = 0; c < L; ++c) {
          const std::byte* column = from.data + (first + c) * from.col_stride + i * size;
          __builtin_prefetch(column + ahead, 0, 2);
          T values[L];
          for (Index r = 0; r < L; ++r) values[r] = element<Stored, T>(column + r * size);
          square[c] = load(values);
        }
        transpose<T>(square, std::make_index_sequence<L>{});
        for (Index r = 0; r < L; ++r) store(to.row(i + r) + first, square[r]);
      }
    }
    for (; i < from.rows; ++i)
      for (Index j = first; j < end; ++j)
        to.row(i)[j] =
            element<Stored, T, swapped>(from.data + i * from.row_stride + j * from.col_stride);
  }
}

template <class Stored, class T>
void cast_from(const StoredArray from, View<T> to) {
  constexpr Index size = sizeof(Stored);
  if (from.swapped) return cast_strided<Stored, T, true>(from, to);
  if (from.col_stride != size) return cast_strided<Stored, T, false>(from, to);
  for (Index i = 0; i < from.rows; ++i) {
    const std::byte* row = from.data + i * from.row_stride;
    T* __restrict out = to.row(i);
    for (Index j = 0; j < from.cols; ++j) out[j] = element<Stored, T>(row + j * size);
  }
}

}  // namespace

template <Isa isa, class T>
void CastKernels<isa, T>::cast(const StoredArray& from, View<T> to) {
  const auto is = [&](char kind, Index size) {
    return from.kind == kind && from.element_size == size;
  };
  if (is('b', 1)) return cast_from<Boolean>(from, to);
  if (is('u', 1)) return cast_from<std::uint8_t>(from, to);
  if (is('i', 1)) return cast_from<std::int8_t>(from, to);
  if (is('u', 2)) return cast_from<std::uint16_t>(from, to);
  if (is('i', 2)) return cast_from<std::int16_t>(from, to);
  if (is('f', 2)) return cast_from<Half>(from, to);
  if (is('B', 2)) return cast_from<Bfloat16>(from, to);
  if (is('f', 4)) return cast_from<float>(from, to);
  if constexpr (std::is_same_v<T, double>) {
    if (is('u', 4)) return cast_from<std::uint32_t>(from, to);
    if (is('i', 4)) return cast_from<std::int32_t>(from, to);
    if (is('u', 8)) return cast_from<std::uint64_t>(from, to);
    if (is('i', 8)) return cast_from<std::int64_t>(from, to);
    if (is('f', 8)) return cast_from<double>(from, to);
    if (is('f', sizeof(long double))) return cast_from<long double>(from, to);
  }
  throw std::invalid_argument("the array's elements are not real numbers");
}

template struct CastKernels<this_isa, float>;
template struct CastKernels<this_isa, double>;

}  // namespace hebbpca
