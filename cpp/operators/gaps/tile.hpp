// One thread's inference on a tile of rows, in the arithmetic of T. The symbols are gaps.hpp's.
#pragma once

#include <cstring>
#include <numeric>
#include <utility>

#include "linalg/blas.hpp"
#include "operators/gaps/gap_kernels.hpp"
#include "operators/gaps/gaps.hpp"

namespace hebbpca::gaps {

// Zeros, in the kernels' layout. One more row follows the last, for lists to be padded with.
template <class T>
class PaddedRows {
 public:
  PaddedRows(Index rows, Index k)
      : memory_(padded<T>(k), rows + 1), view_(memory_.t().row_range(0, rows).col_range(0, k)) {}

  View<T> view() { return view_; }
  In<T> view() const { return view_; }
  void clear() { memory_.fill(0); }

 private:
  Matrix<T> memory_;
  View<T> view_;
};

// A list of all of `count` rows, padded.
inline std::vector<std::int32_t> list_of_all(Index count) {
  std::vector<std::int32_t> list(round_up(count, at_once), count);
  std::iota(list.begin(), list.begin() + count, 0);
  return list;
}

// Rows of a tile that have the same gaps.
template <class T>
struct Pattern {
  std::span<const Index> rows;
  Listed columns;  // the gaps or the observed ones, padded to a multiple of `at_once`
  bool lists_gaps;
  In<T> inverse;  // A⁻¹
  double log_determinant;
};

template <Isa isa, class T>
class Tile {
 public:
  using Kernels = GapKernels<isa, T>;

  Tile(const LocalOperator& Z, const Model& model, In<T> U)
      : Z_(Z),
        U_(U),
        model_(model),
        n_(U.rows()),
        k_(U.cols()),
        // About half of a 512 KB cache, but rows enough for GEMM, and at most 32 MB.
        most_rows_(std::min({std::clamp<Index>((256 << 10) / (n_ * sizeof(T)), 24, 512),
                             ceil_div(32 << 20, n_ * sizeof(T)), Z.n_rows()})),
        values_(Matrix<T>::uninitialized(n_, most_rows_)),
        marks_(n_ * most_rows_),
        list_(n_ + 8),
        error_squares_(n_),
        all_squares_(n_),
        outputs_(most_rows_, k_),
        codes_(most_rows_, k_),
        A_(padded<T>(k_), k_),
        factor_(k_, k_),
        in_order_(list_of_all(k_)) {}

  Index most_rows() const { return most_rows_; }

  // Finds the codes of these rows, and calls visit(pattern) for each of their patterns.
  template <class Visit>
  void encode(Range rows, RowWeights weights, Visit visit) {
    read(rows, weights);
    const View<T> outputs = outputs_.view().row_range(0, count_);
    multiply(values(), U_, outputs);
    const std::vector<Index> order = rows_by_pattern();
    for (Index first = 0, end = 0; first < count_; first = end) {
      while (end < count_ && compare(order[first], order[end]) == 0) ++end;
      if (k_ > 100) checkpoint();  // one system can then take long
      const Pattern<T> pattern = solve(std::span(order).subspan(first, end - first));
      for (const Index i : pattern.rows)
        Kernels::apply(pattern.inverse, outputs.row(i), codes_.view().row(i));
      visit(pattern);
    }
  }

  In<T> codes() const { return codes_.view().row_range(0, count_); }

  // Call once after `encode`. It adds √w·e to `sums`, and calls visit(row, ‖e‖²) for each row.
  template <class Visit>
  In<T> errors(RowWeights weights, Vector& sums, Visit visit) {
    const View<T> E = values();
    subtract_product(codes(), U_.t(), E);
    for (Index i = 0; i < count_; ++i)
      visit(i, Kernels::clear_gaps({E.row(i), E.row(i) + n_}, marks(i).data(), weights.root(i),
                                   sums.data(), error_squares_.data(), all_squares_.data()));
    return E;
  }

  // Adds each column's squared errors and squared fills, from the rows since the last call.
  void move_squares(Vector& of_errors, Vector& of_fills) {
    for (Index j = 0; j < n_; ++j) {
      of_errors[j] += error_squares_[j];
      of_fills[j] += std::exchange(all_squares_[j], 0) - std::exchange(error_squares_[j], 0);
    }
  }

  // The columns in which a row has gaps, padded. This overwrites the `columns` of its pattern.
  Listed gaps_of(Index row) {
    return padded_list(Kernels::list_marked(marks(row), 1, list_.data()));
  }

 private:
  View<T> values() { return values_.t().row_range(0, count_); }
  std::span<std::uint8_t> marks(Index i) { return std::span(marks_).subspan(i * n_, n_); }
  int compare(Index a, Index b) { return std::memcmp(marks(a).data(), marks(b).data(), n_); }

  void read(Range rows, RowWeights weights) {
    count_ = rows.count;
    // A few rows at a time, so that their float64 copy does not push the tile out of the cache.
    const Index strip = std::max<Index>(24, (128 << 10) / (8 * n_));
    for (Index first = 0; first < count_; first += strip) {
      const View<double> Z = room_for_rows(framed_, std::min(strip, count_ - first), n_);
      Z_.read(rows.first + first, 0, Z);
      for (Index i = first; i < first + Z.rows(); ++i)
        Kernels::mark_gaps({Z.row(i - first), Z.row(i - first) + n_}, weights.root(i),
                           model_.mean.data(), values_.col(i), marks(i).data());
    }
  }

  std::vector<Index> rows_by_pattern() {
    std::vector<Index> order(count_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](Index a, Index b) { return compare(a, b) < 0; });
    return order;
  }

  // A is summed over the gaps or the observed columns, whichever are fewer.
  Pattern<T> solve(std::span<const Index> rows) {
    const Index n_gaps = Kernels::list_marked(marks(rows[0]), 1, list_.data());
    if (2 * n_gaps <= n_) {
      const Pattern<T> pattern = solve_from_list(rows, n_gaps, true);
      if (!has_cancelled(pattern.inverse)) return pattern;
    }
    return solve_from_list(rows, Kernels::list_marked(marks(rows[0]), 0, list_.data()), false);
  }

  // I − UᵤᵀUᵤ loses its digits where nearly all of a component lies in the gaps.
  bool has_cancelled(In<T> inverse) const {
    constexpr T largest = std::is_same_v<T, float> ? 30 : 1e4;
    for (Index i = 0; i < k_; ++i)
      if (!(inverse(i, i) <= largest)) return true;
    return false;
  }

  Pattern<T> solve_from_list(std::span<const Index> rows, Index count, bool lists_gaps) {
    A_.clear();
    const View<T> A = A_.view().row_range(0, k_);
    for (Index i = 0; i < k_; ++i) A(i, i) = lists_gaps ? 1 : model_.noise_shares[i];
    if (lists_gaps && count == 0) return {rows, {}, true, A, 0};

    const Listed list = Listed(list_).first(count);
    double log_determinant = 0;
    if (lists_gaps && 2 * count < k_) {  // then updating I for each gap costs less than inverting
      log_determinant = Kernels::factor_inverse(U_, list, factor_.view());
      Kernels::add_outer_products(factor_.view(), Listed(in_order_).first(count), 1, A);
    } else {
      Kernels::add_outer_products(U_, list, lists_gaps ? -1 : 1, A);
      log_determinant = Kernels::invert(A, model_.noise_shares.data());
    }
    return {rows, padded_list(count), lists_gaps, A, log_determinant};
  }

  Listed padded_list(Index count) {
    std::fill_n(&list_[count], at_once, n_);
    return Listed(list_).first(round_up(count, at_once));
  }

  const LocalOperator& Z_;
  In<T> U_;
  const Model& model_;
  Index n_, k_, most_rows_, count_ = 0;
  Matrix<double> framed_;
  Matrix<T> values_;                 // a column for each row: z with 0 in its gaps, and later e
  std::vector<std::uint8_t> marks_;  // 1 in a gap
  std::vector<std::int32_t> list_;
  std::vector<T> error_squares_, all_squares_;  // of e, and of e with the fills in its gaps
  PaddedRows<T> outputs_, codes_, A_;  // Uₒᵀzₒ and s for each row, and one pattern's system
  PaddedRows<T> factor_;               // Y, where A⁻¹ = I + YᵀY
  std::vector<std::int32_t> in_order_;
};

}  // namespace hebbpca::gaps
