// The forward pass and the fused Hebbian product of dense rows: a tile is used for both O = ZW
// and H += ZᵀO while it is in cache, and the next is fetched meanwhile.
#include <utility>

#include "linalg/blas.hpp"
#include "operators/dense.hpp"

namespace hebbpca {

// One pass in the arithmetic of T. Rows that T holds exactly go to the kernels raw: with c the
// centre rounded to T, or 0, and δ = centre − c,
//   O = (X − 1c)(gain ⊙ W) − 1·δ(gain ⊙ W),   H = gain ⊙ ((X − 1c)ᵀ(wO) − δᵀ·1ᵀ(wO)).
// Other rows are standardized in float64 first.
template <class T>
class DenseSource::Products {
 public:
  Products(DenseSource& source, const Frame& frame, In<double> W)
      : source_(source),
        frame_(frame),
        n_(W.rows()),
        p_(W.cols()),
        thin_(thin_kernels_suit(n_, p_)),
        raw_(thin_ && source.X_.fits_float32() == is_float && gains_are_moderate()),
        memory_(staggered_columns<T>(n_, p_ + 1)),
        W_(memory_.row_range(0, n_).col_range(0, p_)),
        bias_(p_) {
    if (raw_) split_centre();
    for (Index k = 0; k < p_; ++k) {
      for (Index j = 0; j < n_; ++j) W_(j, k) = raw_ ? W(j, k) * frame.gain[j] : W(j, k);
      for (Index j = 0; j < n_ && raw_; ++j) bias_[k] += offset_[j] * W_(j, k);
    }
    const Index most = std::max<Index>(1, (16 << 20) / (n_ * Index{sizeof(T)}));
    const Index least = thin_ ? thin_tile_rows * ceil_div(p_, 16) : 128;
    tile_rows_ = std::min({most, std::max(least, source.strip_rows(n_)), source.n_rows_});
    if (tile_rows_ == thin_tile_rows && only_half_a_tile_fits()) tile_rows_ /= 2;
  }

  void project(View<T> O) const {
    source_.workers_.split(O.rows(), flops() / 2, [&](Range rows) {
      Scratch scratch;
      for_each_tile(rows, scratch, 1, [&](Range tile, In<T>, View<T> outputs, Upcoming) {
        for (Index i = 0; i < tile.count; ++i) {
          const T factor = raw_ ? source_.root_weight(tile.first + i) : 1;
          for (Index k = 0; k < p_; ++k) O(tile.first + i, k) = outputs(i, k) * factor;
        }
      });
    });
  }

  Matrix<double> hebbian() const {
    Workers& workers = source_.workers_;
    const int n_parts = workers.parts_for(flops(), source_.n_rows_ / p_);
    std::vector<Matrix<double>> sums(n_parts);
    workers.run(n_parts, [&](int part) {
      sums[part] = hebbian_of(share_of(source_.n_rows_, part, n_parts));
    });
    workers.split(n_, 16.0 * n_ * p_ * (n_parts - 1), [&](Range features) {
      for (int part = 1; part < n_parts; ++part)
        for (Index k = 0; k < p_; ++k)
          for (Index j = features.first; j < features.end(); ++j)
            sums[0].col(k)[j] += sums[part].col(k)[j];
    });
    return std::move(sums[0]);
  }

 private:
  static constexpr bool is_float = std::is_same_v<T, float>;

  struct Scratch {
    Matrix<T> rows, outputs;
  };

  double flops() const { return (4.0 * p_ + 16) * source_.n_rows_ * n_; }

  // This tile, the next, W and H all live in the L2 cache.
  bool only_half_a_tile_fits() const {
    const double cache_bytes = l2_cache_bytes();
    const auto share = [&](Index rows) { return 2.0 * (rows + p_) * n_ * sizeof(T) / cache_bytes; };
    return share(tile_rows_) > 0.7 && share(tile_rows_ / 2) < 0.9;
  }

  // Raw rows are about 1/gain in size, and their products must stay within T's range.
  bool gains_are_moderate() const {
    return !is_float || std::ranges::all_of(frame_.gain, [](double gain) {
      return gain > 0x1p-60 && gain < 0x1p60;
    });
  }

  void split_centre() {
    offset_ = frame_.centre;
    double distance = 0;
    for (Index j = 0; j < n_; ++j) distance += std::pow(offset_[j] * frame_.gain[j], 2);
    if (distance <= (is_float ? 8 : 1) * frame_.spread) return;
    centre_ = memory_.col(p_);
    for (Index j = 0; j < n_; ++j) {
      centre_[j] = static_cast<T>(offset_[j]);
      offset_[j] -= centre_[j];
    }
  }

  // Calls body(rows, X, O, upcoming) with each tile's outputs. The forward pass fetches the
  // first of `n_stages` shares of the next tile, and leaves the rest to the body.
  template <class Body>
  void for_each_tile(Range rows, Scratch& scratch, int n_stages, Body body) const {
    if (scratch.outputs.cols() == 0) {
      scratch.outputs = Matrix<T>(p_, tile_rows_);
      if (!raw_) scratch.rows = staggered_columns<T>(n_, tile_rows_);
    }
    for (Index first = rows.first; first < rows.end(); first += tile_rows_) {
      checkpoint();
      const Range tile{first, std::min(tile_rows_, rows.end() - first)};
      const View<const T> X = load(tile, scratch.rows);
      const View<T> O = scratch.outputs.t().row_range(0, tile.count);
      const Upcoming next = source_.X_.memory_of({tile.end(), tile_rows_});
      if (thin_)
        thin_forward(X, centre_, W_, O, n_stages == 1 ? next : next.half(0));
      else
        multiply(X, W_, O);
      for (Index i = 0; i < tile.count && raw_; ++i)
        for (Index k = 0; k < p_; ++k) O(i, k) -= bias_[k];
      body(tile, X, O, next.half(1));
    }
  }

  View<const T> load(Range tile, Matrix<T>& scratch) const {
    if (raw_) return rows_of(source_.X_.tile(tile, {0, n_}), scratch);
    const View<T> Z = scratch.t().row_range(0, tile.count).col_range(0, n_);
    source_.read_as(frame_, tile.first, 0, Z);
    return Z;
  }

  // Sums run in T over a few hundred rows only, so rounding does not grow with N.
  Matrix<double> hebbian_of(Range rows) const {
    Matrix<double> H(n_, p_);
    Matrix<T> memory = staggered_columns<T>(n_, p_);
    const View<T> recent = memory.row_range(0, n_);
    Vector output_sums(p_);
    Scratch scratch;
    const Index chunk_rows = round_up(384, tile_rows_);
    for (Index start = rows.first; start < rows.end(); start += chunk_rows) {
      const Range chunk{start, std::min(chunk_rows, rows.end() - start)};
      for_each_tile(chunk, scratch, 2, [&](Range tile, In<T> X, View<T> O, Upcoming upcoming) {
        for (Index i = 0; i < tile.count && raw_; ++i)
          for (Index k = 0; k < p_; ++k)
            output_sums[k] += O(i, k) *= source_.weight(tile.first + i);
        if (thin_)
          thin_backward(X, centre_, O, recent, upcoming);
        else
          multiply(X.t(), O, recent, 1, 1);
      });
      for (Index k = 0; k < p_; ++k) {
        double* total = H.col(k);
        T* part = recent.col(k);
        for (Index j = 0; j < n_; ++j) total[j] += std::exchange(part[j], 0);
      }
    }
    for (Index k = 0; k < p_ && raw_; ++k)
      for (Index j = 0; j < n_; ++j)
        H.col(k)[j] = (H.col(k)[j] - offset_[j] * output_sums[k]) * frame_.gain[j];
    return H;
  }

  DenseSource& source_;
  const Frame& frame_;
  Index n_, p_, tile_rows_ = 0;
  bool thin_, raw_;
  Matrix<T> memory_;
  View<T> W_;
  T* centre_ = nullptr;   // c, or null for 0
  Vector offset_, bias_;  // δ, and δ(gain ⊙ W)
};

Matrix<double> DenseSource::hebbian(const Frame& frame, In<double> W, Precision precision) {
  if (n_rows_ < 4 * W.cols() * workers_.size() && n_rows_ < n_features_ &&
      precision == Precision::float64) {
    // With so few rows, a sum for each thread would be as large as the data.
    auto O = Matrix<double>::uninitialized(n_rows_, W.cols());
    project(frame, W, O);
    return combine(frame, O);
  }
  if (precision == Precision::float32) return Products<float>(*this, frame, W).hebbian();
  return Products<double>(*this, frame, W).hebbian();
}

void DenseSource::project(const Frame& frame, In<double> W, View<float> O) {
  Products<float>(*this, frame, W).project(O);
}

void DenseSource::project(const Frame& frame, In<double> W, View<double> O) {
  Products<double>(*this, frame, W).project(O);
}

}  // namespace hebbpca
