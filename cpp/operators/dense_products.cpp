// The forward pass and the Hebbian product of dense rows: a tile is used for both O = ZW and
// H += ZᵀO while it is in cache. The two steps are those of perceptron.cpp and hebb.cpp; for a few
// columns of W, their twins in thin_kernels.cpp run instead, and fetch the next tile meanwhile.
#include <utility>

#include "linalg/blas.hpp"
#include "operators/dense.hpp"
#include "operators/long_sums.hpp"
#include "rule.hpp"

namespace hebbpca {

// One pass in the arithmetic of T. Rows that T holds exactly go to the kernels raw: with c the
// centre rounded to T, or 0, and δ = centre − c,
//   O = (X − 1c)(gain ⊙ W) − 1·δ(gain ⊙ W),   H = gain ⊙ ((X − 1c)ᵀ(wO) − δᵀ·1ᵀ(wO)).
// Other rows are framed in float64 first.
template <class T>
class DenseOperator::Products {
 public:
  Products(DenseOperator& data, In<double> W)
      : data_(data),
        frame_(data.frame_),
        n_(W.rows()),
        p_(W.cols()),
        thin_(thin_kernels_suit(n_, p_)),
        raw_(thin_ && can_stay_raw()),
        memory_(staggered_columns<T>(n_, p_ + 1)),
        W_(memory_.row_range(0, n_).col_range(0, p_)),
        bias_(p_) {
    if (raw_) split_centre();
    for (Index k = 0; k < p_; ++k) {
      for (Index j = 0; j < n_; ++j) W_(j, k) = raw_ ? W(j, k) * frame_.gain[j] : W(j, k);
      for (Index j = 0; j < n_ && raw_; ++j) bias_[k] += offset_[j] * W_(j, k);
    }
    const Index most = std::max<Index>(1, (16 << 20) / (n_ * Index{sizeof(T)}));
    const Index least = thin_ ? thin_tile_rows * ceil_div(p_, 16) : 128;
    tile_rows_ = std::min({most, std::max(least, strip_rows(data.X_->layout, n_)), data.n_rows_});
    if (tile_rows_ == thin_tile_rows && only_half_a_tile_fits()) tile_rows_ /= 2;
  }

  void project(View<T> O) const {
    data_.workers_.split(O.rows(), flops() / 2, [&](Range rows) {
      Scratch scratch;
      for_each_tile(rows, [&](Range tile, Upcoming next) {
        const View<T> outputs = forward(load(tile, scratch), next, scratch);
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
    std::vector<Matrix<double>> sums(n_parts);
    workers.run(n_parts,
                [&](int part) { sums[part] = hebbian_of(share_of(data_.n_rows_, part, n_parts)); });
    workers.split(n_, 16.0 * n_ * p_ * (n_parts - 1), [&](Range features) {
      for (int part = 1; part < n_parts; ++part)
        for (Index k = 0; k < p_; ++k)
          for (Index j = features.first; j < features.end(); ++j) sums[0](j, k) += sums[part](j, k);
    });
    return std::move(sums[0]);
  }

 private:
  static constexpr bool is_float = std::is_same_v<T, float>;

  struct Scratch {
    Matrix<T> rows, outputs;
  };

  double flops() const { return (4.0 * p_ + 16) * data_.n_rows_ * n_; }

  // This tile, the next, W and H all live in the L2 cache.
  bool only_half_a_tile_fits() const {
    const auto share = [&](Index rows) {
      return 2.0 * (rows + p_) * n_ * sizeof(T) / l2_cache_bytes();
    };
    return share(tile_rows_) > 0.7 && share(tile_rows_ / 2) < 0.9;
  }

  bool can_stay_raw() const {
    if (data_.X_->layout.fits_float32 != is_float) return false;
    if (frame_.decoding.changes_values() || data_.raw_rows_overflow_) return false;
    // Raw rows are about 1/gain in size, and their products must stay within T's range.
    const auto is_moderate = [](double gain) {
      return gain == 0 || (gain > 0x1p-60 && gain < 0x1p60);
    };
    return !is_float || std::ranges::all_of(frame_.gain, is_moderate);
  }

  void split_centre() {
    offset_ = frame_.centre;
    double distance = 0;
    for (Index j = 0; j < n_; ++j) distance += std::pow(offset_[j] * frame_.gain[j], 2);
    if (distance <= (is_float ? 8 : 1) * frame_.spread) return;
    T* const rounded = memory_.col(p_);
    for (Index j = 0; j < n_; ++j) {
      rounded[j] = static_cast<T>(offset_[j]);
      offset_[j] -= rounded[j];
    }
    centre_ = {rounded, rounded + n_};
  }

  // Calls body(tile, the next tile's memory).
  template <class Body>
  void for_each_tile(Range rows, Body body) const {
    for (Index first = rows.first; first < rows.end(); first += tile_rows_) {
      checkpoint();
      const Range tile{first, std::min(tile_rows_, rows.end() - first)};
      body(tile, data_.X_->memory_of({tile.end(), tile_rows_}));
    }
  }

  View<const T> load(Range tile, Scratch& scratch) const {
    if (raw_) return data_.X_->tile(tile, {0, n_}, scratch.rows);
    const View<T> Z = room_for_rows(scratch.rows, tile.count, n_);
    read_tile(*data_.X_, data_.weights_, frame_, tile.first, 0, Z);
    return Z;
  }

  View<T> forward(In<T> X, Upcoming upcoming, Scratch& scratch) const {
    if (scratch.outputs.cols() == 0) scratch.outputs = Matrix<T>(p_, tile_rows_);
    const View<T> O = scratch.outputs.t().row_range(0, X.rows());
    if (thin_)
      thin_forward(X, centre_, W_, O, upcoming);
    else
      forward_pass(X, W_, O);
    for (Index i = 0; i < X.rows() && raw_; ++i)
      for (Index k = 0; k < p_; ++k) O(i, k) -= bias_[k];
    return O;
  }

  Matrix<double> hebbian_of(Range rows) const {
    Matrix<double> H(n_, p_);
    Matrix<T> memory = staggered_columns<T>(n_, p_);
    const View<T> recent = memory.row_range(0, n_);
    Vector output_sums(p_), recent_outputs(p_);  // 1ᵀ(wO)
    Scratch scratch;
    const Index chunk_rows = round_up(rows_per_short_sum, tile_rows_);
    for (Index first = rows.first; first < rows.end(); first += chunk_rows) {
      for_each_tile({first, std::min(chunk_rows, rows.end() - first)},
                    [&](Range tile, Upcoming next) {
                      const View<const T> X = load(tile, scratch);
                      const View<T> O = forward(X, next.half(0), scratch);
                      for (Index i = 0; i < tile.count && raw_; ++i)
                        for (Index k = 0; k < p_; ++k) {
                          O(i, k) *= data_.weights_[tile.first + i];
                          recent_outputs[k] += O(i, k);
                        }
                      if (thin_)
                        thin_backward(X, centre_, O, recent, next.half(1));
                      else
                        add_hebbian_product(X, O, recent);
                    });
      for (Index k = 0; k < p_; ++k) move_to_total(recent.col(k), H.col(k));
      carry_over(recent_outputs.data(), output_sums.data(), p_);
    }
    for (Index k = 0; k < p_ && raw_; ++k)
      for (Index j = 0; j < n_; ++j)
        H(j, k) = (H(j, k) - offset_[j] * output_sums[k]) * frame_.gain[j];
    return H;
  }

  void move_to_total(T* recent, double* total) const {
    if constexpr (is_float)
      for (Index j = 0; j < n_; ++j) total[j] += std::exchange(recent[j], 0);
    else
      carry_over(recent, total, n_);
  }

  DenseOperator& data_;
  const Frame& frame_;
  Index n_, p_, tile_rows_ = 0;
  bool thin_, raw_;
  Matrix<T> memory_;
  View<T> W_;
  std::span<const T> centre_;  // c, or empty for 0
  Vector offset_, bias_;       // δ, and δ(gain ⊙ W)
};

Matrix<double> DenseOperator::hebbian(In<double> W, Precision precision) {
  const auto product = [&] {
    if (precision == Precision::float32) return Products<float>(*this, W).hebbian();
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
