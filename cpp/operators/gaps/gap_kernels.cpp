#include "operators/gaps/gap_kernels.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "platform/simd.hpp"

namespace hebbpca::gaps {
namespace {

// For each set of 8 bits, the places of its ones, and then their count.
constexpr auto places_of_ones = [] {
  std::array<std::array<std::int32_t, 9>, 256> table{};
  for (int bits = 0; bits < 256; ++bits)
    for (int place = 0; place < 8; ++place)
      if ((bits >> place & 1) != 0) table[bits][table[bits][8]++] = place;
  return table;
}();

// Calls body(packs, first) to cover `width` columns, up to three registers at a time: with
// `at_once` rows that makes 12 running sums, and the operands fill the rest of 16 registers.
template <class T, class Body>
inline void for_each_band(Index width, Body body) {
  Index first = 0;
  for (; width - first > 2 * lanes<T>; first += 3 * lanes<T>)
    body(std::integral_constant<int, 3>{}, first);
  if (width - first > lanes<T>)
    body(std::integral_constant<int, 2>{}, first);
  else if (width > first)
    body(std::integral_constant<int, 1>{}, first);
}

// sums(r, c) += left(r) · (register c of `right`)
template <int packs, class T, class Left>
inline void add_outer_product(Pack<T> (&sums)[at_once][packs], Left left, const T* right) {
  Pack<T> loaded[packs];
#pragma GCC unroll 3
  for (int c = 0; c < packs; ++c) loaded[c] = in_register(load(right + c * lanes<T>));
#pragma GCC unroll 4
  for (int r = 0; r < at_once; ++r) {
    const Pack<T> factor = broadcast(left(r));
#pragma GCC unroll 3
    for (int c = 0; c < packs; ++c) sums[r][c] += factor * loaded[c];
  }
}

// target(r) += factor · sums(r)
template <int packs, class T, class Target>
inline void add_to_rows(const Pack<T> (&sums)[at_once][packs], T factor, Target target) {
#pragma GCC unroll 4
  for (int r = 0; r < at_once; ++r) {
    T* const row = target(r);
#pragma GCC unroll 3
    for (int c = 0; c < packs; ++c)
      store(row + c * lanes<T>, load(row + c * lanes<T>) + factor * sums[r][c]);
  }
}

}  // namespace

template <Isa isa, class T>
void GapKernels<isa, T>::mark_gaps(std::span<const double> row, double factor, const double* mean,
                                   T* __restrict values, std::uint8_t* __restrict marks) {
  for (Index j = 0; j < std::ssize(row); ++j) {
    const T value = static_cast<T>(row[j] - factor * mean[j]);
    values[j] = std::isnan(value) ? 0 : value;
    marks[j] = std::isnan(value) ? 1 : 0;
  }
}

template <Isa isa, class T>
Index GapKernels<isa, T>::list_marked(std::span<const std::uint8_t> marks, std::uint8_t mark,
                                      std::int32_t* list) {
  Index count = 0;
  std::int32_t j = 0;
  for (; j + 8 <= std::ssize(marks); j += 8) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, &marks[j], 8);
    // The product gathers the lowest bit of each byte in its top byte.
    const auto& places = places_of_ones[(bytes * 0x0102040810204080 >> 56) ^ (mark != 0 ? 0 : 255)];
    Pack<std::int32_t, 8> columns;
    std::memcpy(&columns, places.data(), sizeof columns);
    columns += j;
    std::memcpy(list + count, &columns, sizeof columns);
    count += places[8];
  }
  for (; j < std::ssize(marks); ++j)
    if (marks[j] == mark) list[count++] = j;
  return count;
}

template <Isa isa, class T>
void GapKernels<isa, T>::add_outer_products(In<T> U, Listed list, T sign, View<T> A) {
  constexpr Index stretch = 192;  // rows of U that stay in the nearest cache between the bands
  const Index k = A.rows();
  for (Index first = 0; first < std::ssize(list); first += stretch) {
    const Listed some = list.subspan(first, std::min(stretch, std::ssize(list) - first));
    for (Index row = 0; row < k; row += at_once)
      for_each_band<T>(row + at_once, [&](auto packs, Index col) {
        Pack<T> sums[at_once][packs.value]{};
        for (const Index j : some) {
          const T* u = U.row(j);
          add_outer_product<packs.value>(sums, [&](int r) { return u[row + r]; }, u + col);
        }
        add_to_rows<packs.value>(sums, sign, [&](int r) { return A.row(row + r) + col; });
      });
  }
  for (Index i = 0; i < k; ++i)
    for (Index j = 0; j < i; ++j) A.row(j)[i] = A.row(i)[j];
}

template <Isa isa, class T>
void GapKernels<isa, T>::add_cross_products(In<T> U, In<T> W, Listed list, View<T> C) {
  for (Index row = 0; row < C.rows(); row += at_once)
    for_each_band<T>(C.cols(), [&](auto packs, Index col) {
      Pack<T> sums[at_once][packs.value]{};
      for (const Index j : list) {
        const T* u = U.row(j);
        add_outer_product<packs.value>(sums, [&](int r) { return u[row + r]; }, W.row(j) + col);
      }
      add_to_rows<packs.value>(sums, T{1}, [&](int r) { return C.row(row + r) + col; });
    });
}

// Gauss-Jordan elimination in place, which needs no exchanges on such a matrix.
template <Isa isa, class T>
double GapKernels<isa, T>::invert(View<T> A, const double* least) {
  const Index k = A.rows();
  double log_determinant = 0, product = 1;
  for (Index p = 0; p < k; ++p) {
    T* const pivot_row = A.row(p);
    const T pivot = std::max(pivot_row[p], static_cast<T>(least[p]));
    product *= pivot;
    if (product < 1e-200) log_determinant += std::log(std::exchange(product, 1));

    // With 1 + 1/pivot in its own column, one subtraction leaves −A(i, p)/pivot there.
    pivot_row[p] = 1 + pivot;
    const T reciprocal = 1 / pivot;
    for (Index j = 0; j < k; j += lanes<T>) store(pivot_row + j, load(pivot_row + j) * reciprocal);
    const auto eliminate = [&](auto packs, Index col) {
      Pack<T> scaled[packs.value];
      for (int c = 0; c < packs.value; ++c) scaled[c] = load(pivot_row + col + c * lanes<T>);
      for (Index i = 0; i < k; ++i) {
        if (i == p) continue;
        T* const row = A.row(i) + col;
        const T factor = A.row(i)[p];
        for (int c = 0; c < packs.value; ++c)
          store(row + c * lanes<T>, load(row + c * lanes<T>) - factor * scaled[c]);
      }
    };
    // Column p holds the factors, so its band goes last.
    const auto holds_factors = [&](Index col) { return col <= p && p < col + 3 * lanes<T>; };
    for (const bool last : {false, true})
      for_each_band<T>(k, [&](auto packs, Index col) {
        if (holds_factors(col) == last) eliminate(packs, col);
      });
    pivot_row[p] = reciprocal;
  }
  return log_determinant + std::log(product);
}

// Sherman and Morrison's formula, for one row after another.
template <Isa isa, class T>
double GapKernels<isa, T>::factor_inverse(In<T> U, Listed list, View<T> Y) {
  const Index k = U.cols();
  const auto dot = [k](const T* a, const T* b) {
    Pack<T> sum{};
    for (Index j = 0; j < k; j += lanes<T>) sum += load(a + j) * load(b + j);
    return static_cast<T>(sum_of_lanes<T, lanes<T>>(sum));
  };
  double log_determinant = 0;
  for (Index i = 0; i < std::ssize(list); ++i) {
    const T* const u = U.row(list[i]);
    T* const y = Y.row(i);
    std::copy_n(u, k, y);
    for (Index earlier = 0; earlier < i; ++earlier) {
      const T* const other = Y.row(earlier);
      const T factor = dot(other, u);
      for (Index j = 0; j < k; ++j) y[j] += factor * other[j];
    }
    const double pivot = 1 - dot(u, y);
    log_determinant += std::log(pivot);
    const T scale = static_cast<T>(1 / std::sqrt(pivot));
    for (Index j = 0; j < k; ++j) y[j] *= scale;  // the padding stays 0, whatever the scale
  }
  return log_determinant;
}

template <Isa isa, class T>
void GapKernels<isa, T>::apply(In<T> A, const T* b, T* s) {
  for (Index col = 0; col < A.rows(); col += lanes<T>) {
    Pack<T> sum{};
    for (Index i = 0; i < A.rows(); ++i) sum += b[i] * load(A.row(i) + col);
    store(s + col, sum);
  }
}

template <Isa isa, class T>
void GapKernels<isa, T>::add_row_products(In<T> U, Listed list, In<T> A, T factor, View<T> sums) {
  for_each_band<T>(A.cols(), [&](auto packs, Index col) {
    for (Index first = 0; first < std::ssize(list); first += at_once) {
      const std::int32_t* j = &list[first];
      const T* const u[at_once] = {U.row(j[0]), U.row(j[1]), U.row(j[2]), U.row(j[3])};
      Pack<T> products[at_once][packs.value]{};
      for (Index i = 0; i < A.rows(); ++i)
        add_outer_product<packs.value>(products, [&](int r) { return u[r][i]; }, A.row(i) + col);
      add_to_rows<packs.value>(products, factor, [&](int r) { return sums.row(j[r]) + col; });
    }
  });
}

template <Isa isa, class T>
double GapKernels<isa, T>::clear_gaps(std::span<T> row, const std::uint8_t* __restrict marks,
                                      double factor, double* __restrict sums,
                                      T* __restrict kept_squares, T* __restrict all_squares) {
  T* __restrict const e = row.data();
  const Index n = std::ssize(row);
  for (Index j = 0; j < n; ++j) {
    const T value = e[j];
    all_squares[j] += value * value;
    e[j] = marks[j] != 0 ? 0 : value;
  }
  for (Index j = 0; j < n; ++j) {
    sums[j] += factor * e[j];
    kept_squares[j] += e[j] * e[j];
  }

  constexpr Index chains = 4, step = chains * lanes<T>;
  Pack<T> squares[chains]{};
  Index j = 0;
  for (; j + step <= n; j += step)
    for (Index c = 0; c < chains; ++c)
      squares[c] += load(e + j + c * lanes<T>) * load(e + j + c * lanes<T>);
  double total = sum_of_lanes<T, lanes<T>>(squares[0] + squares[1] + squares[2] + squares[3]);
  for (; j < n; ++j) total += e[j] * e[j];
  return total;
}

template struct GapKernels<this_isa, float>;
template struct GapKernels<this_isa, double>;

}  // namespace hebbpca::gaps
