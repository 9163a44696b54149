#include "operators/sparse_kernels.hpp"

#include <utility>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

// The `width` numbers of one feature or one row. They stay in registers only if every loop over
// them is unrolled.
template <Index width>
struct Numbers {
  static constexpr Index L = std::min(width, lanes<double>), n_packs = width / L;
  Pack<double, L> packs[n_packs];

  template <class Body>
  [[gnu::always_inline]] static void for_each_pack(Body body) {
    [&]<std::size_t... v>(std::index_sequence<v...>) {
      (body(v), ...);
    }(std::make_index_sequence<n_packs>());
  }

  static Numbers zeros() {
    Numbers numbers;
    for_each_pack([&](Index v) { numbers.packs[v] = Pack<double, L>{}; });
    return numbers;
  }

  static Numbers at(const double* all, Index item) {
    Numbers numbers;
    for_each_pack([&](Index v) { numbers.packs[v] = load<double, L>(all + item * width + v * L); });
    return numbers;
  }

  void write_to(double* all, Index item) const {
    for_each_pack([&](Index v) { store<double, L>(all + item * width + v * L, packs[v]); });
  }

  void add(double factor, const Numbers& other) {
    for_each_pack([&](Index v) { packs[v] += factor * other.packs[v]; });
  }

  void multiply(double factor) {
    for_each_pack([&](Index v) { packs[v] *= factor; });
  }

  void add_to(double* all, Index item, double factor) const {
    Numbers sum = at(all, item);
    sum.add(factor, *this);
    sum.write_to(all, item);
  }
};

// Features are met in no order, so their cache lines are fetched some entries ahead.
template <Index width>
inline void fetch(const double* all, Index item) {
  constexpr Index per_line = 8;
  for (Index k = 0; k < width; k += per_line) __builtin_prefetch(all + item * width + k);
}

// How far to look ahead from the entries of row i, without leaving the block.
inline Index entries_ahead(const CsrBlock& E, Index i) {
  return std::min<Index>(24, E.starts[E.rows.count] - E.starts[i + 1]);
}

// Row i of EW − bias. fetch_also(entry) fetches whatever else a later entry will need.
template <Index width, class Fetch>
inline Numbers<width> outputs_of_row(const CsrBlock E, Index i, const double* W, const double* bias,
                                     Fetch fetch_also) {
  const Index end = E.starts[i + 1], ahead = entries_ahead(E, i);
  const auto add = [&](Index e, Numbers<width>& sum) {
    fetch<width>(W, E.columns[e + ahead]);
    fetch_also(e + ahead);
    sum.add(E.values[e], Numbers<width>::at(W, E.columns[e]));
  };
  // There are two sums, so that an addition need not wait for the one before it.
  auto even = Numbers<width>::zeros(), odd = even;
  Index e = E.starts[i];
  for (; e + 1 < end; e += 2) {
    add(e, even);
    add(e + 1, odd);
  }
  if (e < end) add(e, even);
  even.add(1, odd);
  even.add(-1, Numbers<width>::at(bias, 0));
  return even;
}

// H += Eᵀo for each row's o = outputs(i). It fetches H, unless `outputs` does.
template <Index width, bool fetches, class Outputs>
inline void add_rows(const CsrBlock E, const SparseSums& sums, Outputs outputs) {
  double* const H = sums.H.data();
  const std::int32_t* const slots = sums.slots;
  auto total = Numbers<width>::zeros();
  for (Index i = 0; i < E.rows.count; ++i) {
    const Numbers<width> o = outputs(i);
    total.add(1, o);
    const Index ahead = entries_ahead(E, i);
    for (Index e = E.starts[i], end = E.starts[i + 1]; e < end; ++e) {
      if (fetches) fetch<width>(H, slots[e + ahead]);
      o.add_to(H, slots[e], E.values[e]);
    }
  }
  total.add_to(sums.outputs, 0, 1);
}

// Calls body(tag), whose `value` is the width as a constant expression.
template <class Body>
void with_width(Index width, Body body) {
  if (width == 4) return body(std::integral_constant<Index, 4>{});
  if (width == 8) return body(std::integral_constant<Index, 8>{});
  body(std::integral_constant<Index, widest_sweep>{});
}

}  // namespace

template <Isa isa>
[[gnu::flatten]] void SparseKernels<isa>::forward(const CsrBlock& E, const SparseWeights& weights,
                                                  View<double> O) {
  with_width(O.rows(), [&](auto width) {
    for (Index i = 0; i < E.rows.count; ++i)
      outputs_of_row<width.value>(E, i, weights.W.data(), weights.bias, [](Index) {
      }).write_to(O.data(), i);
  });
}

template <Isa isa>
[[gnu::flatten]] void SparseKernels<isa>::backward(const CsrBlock& E, In<double> O,
                                                   const SparseSums& sums) {
  with_width(O.rows(), [&](auto width) {
    using Row = Numbers<width.value>;
    add_rows<width.value, true>(E, sums, [given = O.data()](Index i) { return Row::at(given, i); });
  });
}

template <Isa isa>
[[gnu::flatten]] void SparseKernels<isa>::hebbian(const CsrBlock& E, const SparseWeights& weights,
                                                  RowWeights row_weights, const SparseSums& sums) {
  with_width(sums.H.rows(), [&](auto width) {
    constexpr Index size = width.value;
    const double *W = weights.W.data(), *bias = weights.bias, *H = sums.H.data();
    const auto fetch_sums = [H, slots = sums.slots](Index e) { fetch<size>(H, slots[e]); };
    add_rows<size, false>(E, sums, [=](Index i) {
      Numbers<size> o = outputs_of_row<size>(E, i, W, bias, fetch_sums);
      if (row_weights.are_given()) o.multiply(row_weights[i]);
      return o;
    });
  });
}

template struct SparseKernels<this_isa>;

}  // namespace hebbpca
