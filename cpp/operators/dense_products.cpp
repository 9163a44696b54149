// The forward pass and the Hebbian product of dense rows: a tile is used for both O = ZW and
// H += ZᵀO while it is in cache. The two steps are those of perceptron.cpp and hebb.cpp; for a few
// columns of W, their twins in thin_kernels.cpp run instead, and fetch the next tile meanwhile.
#include <optional>
#include <variant>

#include "linalg/blas.hpp"
#include "operators/dense.hpp"
#include "operators/folded_frame.hpp"
#include "operators/long_sums.hpp"
#include "rule.hpp"

namespace hebbpca {

// One pass in the arithmetic of T. Rows that T holds exactly go to the thin kernels raw. Other rows
// are framed in float64 first.
template <class T>
class DenseOperator::Products {
 public:
  Products(DenseOperator& data, In<double> W)
      : data_(data),
        X_(*data.X_),
        n_(W.rows()),
        p_(W.cols()),
        thin_(thin_kernels_suit(n_, p_)),
        memory_(staggered_columns<T>(n_, p_)),
        W_(memory_.row_range(0, n_)) {
    const bool is_exact = X_.layout.fits_float32 || !is_float;
    const bool can_stay_raw = is_exact && !data.frame_.decoding.changes_values() &&
                              !data.raw_rows_overflow_ && FoldedFrame<T>::suits(data.frame_);
    by_columns_ = can_stay_raw && data.reads_by_columns(p_);
    if (by_columns_ || (can_stay_raw && thin_))
      raw_.emplace(data.frame_, W, W_, data.workers_);
    else
      copy(W, W_);
    if constexpr (is_float) {
      const In<std::uint8_t> bytes = X_.bytes();
      widens_ = raw_ && bytes.rows() > 0 && (by_columns_ || bytes.col_stride() == 1);
    } else {
      widens_ = raw_ && X_.layout.fits_float32;
    }
    tile_rows_ =
        std::min(by_columns_ ? tuning::rows_per_column_run : rows_in_cache(), data.n_rows_);
  }

  void project(View<T> O) const {
    data_.workers_.split(O.rows(), flops() / 2, [&](Range rows) {
      Scratch scratch;
      for_each_tile(rows, [&](Range tile, Upcoming next) {
        const View<T> outputs = forward(tile, next, scratch);
        for (Index i = 0; i < tile.count; ++i) {
          const T factor = raw_ ? data_.weights_.root(tile.first + i) : 1;
          for (Index k = 0; k < p_; ++k)
            O(tile.first + i, k) = factor == 0 ? 0 : outputs(i, k) * factor;
        }
      });
    });
  }

  Matrix<double> hebbian() const {
    Workers& workers = data_.workers_;
    const int n_parts = workers.parts_for(flops(), data_.n_rows_ / p_);
    // The parts' sums are kept from pass to pass: new memory costs more than a few rows' work.
    if (!std::holds_alternative<PartSums>(data_.sums_)) data_.sums_ = PartSums();
    PartSums& parts = std::get<PartSums>(data_.sums_);
    parts.resize(n_parts);
    const Vector output_sums = workers.reduce_arrays(n_parts, p_, [&](int part) {
      if (parts[part].cols() != p_) parts[part] = Matrix<T>::uninitialized(n_, p_);
      return sum_over(share_of(data_.n_rows_, part, n_parts, thin_ ? thin_tile_rows : 1),
                      parts[part]);
    });

    auto H = Matrix<double>::uninitialized(n_, p_);
    workers.split(n_, 16.0 * n_parts * H.size(), [&](Range features) {
      for (Index k = 0; k < p_; ++k) {
        double* const h = H.col(k);
        std::fill_n(h + features.first, features.count, 0.0);
        for (const Matrix<T>& part : parts)
          for (Index j = features.first; j < features.end(); ++j) h[j] += part(j, k);
        if (raw_) raw_->unfold(h, output_sums[k], features);
      }
    });
    return H;
  }

 private:
  static constexpr bool is_float = std::is_same_v<T, float>;

  using PartSums = std::vector<Matrix<T>>;
  using Tile = std::variant<View<const T>, View<const Narrower<T>>>;

  struct Scratch {
    Matrix<T> decoded, outputs, products;
    Matrix<Narrower<T>> decoded_narrow;
    Tile rows;  // the latest
  };

  static void forward_kernel(const Tile& tile, Centre<T> centre, In<T> W, View<T> O,
                             Upcoming next) {
    std::visit([&]<class S>(View<const S> X) { thin_forward<T, S>(X, centre, W, O, next); }, tile);
  }

  static void backward_kernel(const Tile& tile, Centre<T> centre, In<T> O, View<T> H,
                              Upcoming next) {
    std::visit([&]<class S>(View<const S> X) { thin_backward<T, S>(X, centre, O, H, next); }, tile);
  }

  // The stored values at (rows, cols), transposed if they are read by columns.
  Tile raw_tile(Range rows, Range cols, Scratch& scratch) const {
    const auto decode = [&](auto& memory) {
      return by_columns_ ? X_.columns(rows, cols, memory) : X_.tile(rows, cols, memory);
    };
    if (!widens_) return decode(scratch.decoded);
    if constexpr (is_float) {
      const auto bytes =
          X_.bytes().row_range(rows.first, rows.count).col_range(cols.first, cols.count);
      return by_columns_ ? bytes.t() : bytes;
    } else {
      return decode(scratch.decoded_narrow);
    }
  }

  double flops() const { return (4.0 * p_ + 16) * data_.n_rows_ * n_; }

  Index rows_in_cache() const {
    const Index most = std::max<Index>(1, (16 << 20) / (n_ * Index{sizeof(T)}));
    const Index least = thin_ ? thin_tile_rows * (p_ > 16 ? 2 : 1) : 128;
    const Index rows = std::min(most, std::max(least, strip_rows(X_.layout, n_)));
    // This tile, the next, W and H all live in the L2 cache.
    const auto share = [&](Index count) {
      return 2.0 * (count + p_) * n_ * sizeof(T) / l2_cache_bytes();
    };
    const bool only_half_fits = share(rows) > 0.7 && share(rows / 2) < 0.9;
    return rows == thin_tile_rows && only_half_fits ? rows / 2 : rows;
  }

  // Calls body(tile, the next tile's memory).
  template <class Body>
  void for_each_tile(Range rows, Body body) const {
    for (Index first = rows.first; first < rows.end(); first += tile_rows_) {
      checkpoint();
      const Range tile{first, std::min(tile_rows_, rows.end() - first)};
      body(tile, X_.memory_of({tile.end(), tile_rows_}));
    }
  }

  // Column-major data are the rows of Xᵀ, for which the two thin kernels trade places.
  // Calls body(some features, their rows of Xᵀ, their centres, the next strip's memory).
  template <class Body>
  void for_each_strip_of_columns(Range tile, Scratch& scratch, Body body) const {
    constexpr Index strip = thin_tile_rows;
    const std::span<const T> all = raw_ ? raw_->centre() : std::span<const T>();
    for (Index first = 0; first < n_; first += strip) {
      const Range cols{first, std::min(strip, n_ - first)};
      body(cols, raw_tile(tile, cols, scratch),
           Centre<T>::of_rows(all.empty() ? all : all.subspan(cols.first, cols.count)),
           X_.memory_of_columns(tile, {cols.end(), strip}));
    }
  }

  View<T> forward(Range tile, Upcoming upcoming, Scratch& scratch) const {
    const View<T> O = by_columns_ ? room_for_rows(scratch.outputs, p_, tile.count).t()
                                  : room_for_rows(scratch.outputs, tile.count, p_);
    if (by_columns_) {
      scratch.outputs.fill(0);
      for_each_strip_of_columns(
          tile, scratch, [&](Range cols, const Tile& Xt, Centre<T> centre, Upcoming next) {
            backward_kernel(Xt, centre, W_.row_range(cols.first, cols.count), O, next);
          });
    } else if (raw_) {
      scratch.rows = raw_tile(tile, {0, n_}, scratch);
      forward_kernel(scratch.rows, {raw_->centre()}, W_, O, upcoming);
    } else {
      const View<T> Z = room_for_rows(scratch.decoded, tile.count, n_);
      read_tile(X_, data_.weights_, data_.frame_, tile.first, 0, Z);
      scratch.rows = View<const T>(Z);
      thin_ ? thin_forward<T>(Z, {}, W_, O, upcoming) : forward_pass(Z, W_, O);
    }
    if (raw_) raw_->subtract_bias(O);
    return O;
  }

  void backward(Range tile, In<T> O, View<T> H, Upcoming upcoming, Scratch& scratch) const {
    if (by_columns_)
      for_each_strip_of_columns(
          tile, scratch, [&](Range cols, const Tile& Xt, Centre<T> centre, Upcoming next) {
            const View<T> products = room_for_rows(scratch.products, cols.count, p_);
            forward_kernel(Xt, centre, O, products, next);
            for (Index j = 0; j < cols.count; ++j)
              for (Index k = 0; k < p_; ++k) H(cols.first + j, k) += products(j, k);
          });
    else if (thin_)
      backward_kernel(scratch.rows, raw_ ? Centre<T>{raw_->centre()} : Centre<T>{}, O, H, upcoming);
    else
      add_hebbian_product(std::get<View<const T>>(scratch.rows), O, H);
  }

  // Writes these rows' share of the product to `sums`, and returns that of 1ᵀ(wO).
  Vector sum_over(Range rows, Matrix<T>& sums) const {
    sums.fill(0);
    Matrix<T> memory = staggered_columns<T>(n_, p_);
    const View<T> recent = memory.row_range(0, n_);
    Vector output_sums(p_), recent_outputs(p_);
    Scratch scratch;
    const Index n_tiles = ceil_div(rows.count, tile_rows_);
    const Index n_chunks = ceil_div(n_tiles, ceil_div(rows_per_short_sum, tile_rows_));
    for (Index chunk = 0; chunk < n_chunks; ++chunk) {
      const Range own = share_of(rows.count, chunk, n_chunks, tile_rows_);
      for_each_tile({rows.first + own.first, own.count}, [&](Range tile, Upcoming next) {
        const View<T> O = forward(tile, next.share(0, 2), scratch);
        if (raw_) raw_->weigh(O, data_.weights_.of(tile), recent_outputs);
        backward(tile, O, recent, next.share(1, 2), scratch);
      });
      for (Index k = 0; k < p_; ++k) carry_over(recent.col(k), sums.col(k), n_);
      carry_over(recent_outputs.data(), output_sums.data(), p_);
    }
    return output_sums;
  }

  DenseOperator& data_;
  const DenseRows& X_;
  Index n_, p_, tile_rows_ = 0;
  bool thin_, by_columns_ = false;
  bool widens_ = false;  // the kernels take the rows as Narrower<T>
  Matrix<T> memory_;
  View<T> W_;
  std::optional<FoldedFrame<T>> raw_;
};

Matrix<double> DenseOperator::hebbian(In<double> W, Precision precision) {
  const auto product = [&] {
    if (precision == Precision::float32 && gains_from_float32(W.cols()))
      return Products<float>(*this, W).hebbian();
    if (n_rows_ >= 4 * W.cols() * workers_.size() || n_rows_ >= n_features_)
      return Products<double>(*this, W).hebbian();
    // With so few rows, a sum for each thread would be as large as the data.
    auto O = Matrix<double>::uninitialized(n_rows_, W.cols());
    project(W, O);
    return combine(O);
  };
  Matrix<double> H = product();
  // A row of little or no weight can hold values far outside the frame, such as a fill value.
  if (weights_.are_given() && !raw_rows_overflow_ && !all_finite<double>(H)) {
    raw_rows_overflow_ = true;
    H = product();
  }
  return H;
}

void DenseOperator::project(In<double> W, View<float> O) { Products<float>(*this, W).project(O); }

void DenseOperator::project(In<double> W, View<double> O) { Products<double>(*this, W).project(O); }

}  // namespace hebbpca
