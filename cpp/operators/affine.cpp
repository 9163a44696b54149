#include "operators/affine.hpp"

#include <atomic>
#include <bit>

#include "linalg/blas.hpp"
#include "operators/frame.hpp"

namespace hebbpca {
namespace {

// GEMM packs the whole matrix at each call, which takes as long as the products of a few rows.
constexpr Index rows_worth_packing = 48;
constexpr Index entries_in_a_tile = 1 << 15;  // a quarter of the smallest L2 caches, in float32

// x ↦ (x − shift) · gain + offset, in each column.
template <class T>
class ColumnSteps {
 public:
  // x ↦ (x − centre) / divisors. The offset takes up what T cannot hold of the centre.
  static ColumnSteps standardizing(Index n_rows, Index width, PerColumn centre,
                                   PerColumn divisors) {
    ColumnSteps steps(n_rows, width, centre, divisors);
    if (!steps.are_needed()) return steps;
    T *const shift = steps.numbers_.col(0), *const gain = steps.numbers_.col(1);
    T* const offset = steps.numbers_.col(2);
    if (steps.scales_)
      for (Index j = 0; j < width; ++j) gain[j] = static_cast<T>(1 / divisors[j]);
    for (Index j = 0; j < std::ssize(centre); ++j) {
      shift[j] = static_cast<T>(centre[j]);
      offset[j] = static_cast<T>(shift[j] - centre[j]) * gain[j];
    }
    steps.repeat();
    return steps;
  }

  // x ↦ x · factors + centre
  static ColumnSteps restoring(Index n_rows, Index width, PerColumn centre, PerColumn factors) {
    ColumnSteps steps(n_rows, width, centre, factors);
    if (!steps.are_needed()) return steps;
    std::ranges::copy(factors, steps.numbers_.col(1));
    std::ranges::copy(centre, steps.numbers_.col(2));
    steps.repeat();
    return steps;
  }

  bool are_needed() const { return numbers_.size() > 0; }

  // The rows of `to` follow each other.
  void apply(In<T> from, View<T> to) const {
    const T *const shift = numbers_.col(0), *const gain = numbers_.col(1);
    const T* const offset = numbers_.col(2);
    const Index rows_at_once = from.row_stride() == width_ ? numbers_.rows() / width_ : 1;
    for (Index i = 0; i < from.rows(); i += rows_at_once) {
      const T* const x = from.row(i);
      T* const y = to.row(i);
      const Index length = std::min(rows_at_once, from.rows() - i) * width_;
      for (Index j = 0; j < length; ++j) y[j] = (x[j] - shift[j]) * gain[j] + offset[j];
    }
  }

 private:
  // If any step changes a value, all start as the identity.
  ColumnSteps(Index n_rows, Index width, PerColumn centre, PerColumn factors)
      : width_(width), scales_(!are_all(factors, 1)) {
    if (!scales_ && are_all(centre, 0)) return;
    constexpr Index long_loop = 256;
    numbers_ = Matrix<T>(std::min(n_rows, ceil_div(long_loop, width)) * width, 3);
    std::fill_n(numbers_.col(1), width, T{1});
  }

  // Short rows are taken several at a time, so their numbers are repeated.
  void repeat() {
    for (Index step = 0; step < 3; ++step)
      for (Index first = width_; first < numbers_.rows(); first += width_)
        std::copy_n(numbers_.col(step), width_, numbers_.col(step) + first);
  }

  Index width_;
  bool scales_;
  Matrix<T> numbers_;  // the shifts, the gains and the offsets
};

// O = ZW. W has contiguous rows or columns.
template <class T>
void multiply_tile(In<T> Z, In<T> W, View<T> O, Upcoming upcoming) {
  const bool are_few = Z.rows() < rows_worth_packing && active_isa_fuses();
  if (W.row_stride() == 1 && W.rows() >= tuning::narrowest_for_thin_kernels &&
      (are_few || thin_kernels_suit(W.rows(), W.cols()))) {
    thin_forward<T>(Z, {}, W, O, upcoming);
  } else if (W.col_stride() == 1 && W.cols() >= tuning::narrowest_for_thin_kernels && are_few) {
    std::fill_n(O.data(), O.rows() * O.cols(), T{0});
    thin_backward<T>(W, {}, Z.t(), O.t());
  } else {
    multiply(Z, W, O);
  }
}

template <class T>
Index rows_in_a_tile(In<T> W) {
  const Index longest = std::max(W.rows(), W.cols());
  const bool is_thin = W.row_stride() == 1 && thin_kernels_suit(W.rows(), W.cols());
  const Index least = is_thin ? thin_tile_rows : 4 * rows_worth_packing;
  const Index most = std::max<Index>((16 << 20) / (longest * Index{sizeof(T)}), 1);
  return std::min(round_up(std::max(entries_in_a_tile / longest, least), thin_tile_rows), most);
}

// O = after(before(X) · W), for an O whose rows follow each other.
template <class T>
bool map_rows(const StoredArray& X, const ColumnSteps<T>& before, In<T> W,
              const ColumnSteps<T>& after, View<T> O, Workers& workers) {
  const Index tile_rows = rows_in_a_tile<T>(W);
  std::atomic<bool> is_finite = true;
  const double flops = (2.0 * W.rows() * W.cols() + 16.0 * (W.rows() + W.cols())) * X.rows;
  workers.split(X.rows, flops, [&](Range rows) {
    Matrix<T> decoded, stepped;
    for (Index first = rows.first; first < rows.end() && is_finite; first += tile_rows) {
      checkpoint();
      const Range tile{first, std::min(tile_rows, rows.end() - first)};
      View<const T> Z = rows_of(X.tile(tile, {0, X.cols}), decoded);
      // BLAS takes no rows that overlap or run backwards.
      if (before.are_needed() || Z.row_stride() < Z.cols()) {
        if (stepped.size() == 0) stepped = Matrix<T>::uninitialized(X.cols, tile.count);
        const View<T> copied = stepped.t().row_range(0, tile.count);
        before.are_needed() ? before.apply(Z, copied) : copy(Z, copied);
        Z = copied;
      }
      const View<T> outputs = O.row_range(tile.first, tile.count);
      multiply_tile<T>(Z, W, outputs, X.memory_of({tile.end(), tile_rows}));
      if (after.are_needed()) after.apply(outputs, outputs);
      // A bad input always reaches the outputs, and the sum of their squares.
      if (!std::isfinite(dot(outputs.data(), outputs.data(), tile.count * O.cols())))
        is_finite = false;
    }
  });
  return is_finite;
}

}  // namespace

// With no early exit, the loop runs in vector registers.
bool are_all(PerColumn values, double wanted) {
  std::uint64_t differences = 0;
  for (const double value : values)
    differences |= std::bit_cast<std::uint64_t>(value) ^ std::bit_cast<std::uint64_t>(wanted);
  return differences == 0;
}

template <class T>
bool ComponentModel<T>::is_usable() const {
  const auto fits = [](PerColumn values, Index size) {
    return values.empty() || std::ssize(values) == size;
  };
  const Index k = components.rows(), n = components.cols();
  return k > 0 && n > 0 && fits(centre, n) && fits(scale, n) && fits(deviations, k) &&
         (are_all(scale, 1) || std::ranges::all_of(scale, is_moderate)) &&
         std::ranges::all_of(deviations, is_moderate);
}

template <class T>
bool to_scores(const ComponentModel<T>& model, const StoredArray& X, View<T> scores,
               Workers& workers) {
  const In<T> W = model.components.t();
  if (!model.is_usable() || X.cols != W.rows() || scores.cols() != W.cols()) return false;
  return map_rows<T>(X, ColumnSteps<T>::standardizing(X.rows, W.rows(), model.centre, model.scale),
                     W, ColumnSteps<T>::standardizing(X.rows, W.cols(), {}, model.deviations),
                     scores, workers);
}

template <class T>
bool from_scores(const ComponentModel<T>& model, const StoredArray& scores, View<T> X,
                 Workers& workers) {
  const In<T> W = model.components;
  if (!model.is_usable() || scores.cols != W.rows() || X.cols() != W.cols()) return false;
  return map_rows<T>(scores, ColumnSteps<T>::restoring(X.rows(), W.rows(), {}, model.deviations), W,
                     ColumnSteps<T>::restoring(X.rows(), W.cols(), model.centre, model.scale), X,
                     workers);
}

template struct ComponentModel<float>;
template struct ComponentModel<double>;
template bool to_scores(const ComponentModel<float>&, const StoredArray&, View<float>, Workers&);
template bool to_scores(const ComponentModel<double>&, const StoredArray&, View<double>, Workers&);
template bool from_scores(const ComponentModel<float>&, const StoredArray&, View<float>, Workers&);
template bool from_scores(const ComponentModel<double>&, const StoredArray&, View<double>,
                          Workers&);

}  // namespace hebbpca
