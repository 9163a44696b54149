// Implicit standardization: the frame's centring and scaling are "folded" into W and the results,
// so the kernels read the rows X as they are stored. With D = diag(gain) and row weights w,
//
//   O = (X − 1c)DW − 1·δDW,   H = D((X − 1c)ᵀ(wO) − δᵀ·1ᵀ(wO)),   where δ = centre − c.
//
// A small centre is subtracted after the products, and c = 0. A large one would cancel there, so
// the kernels subtract c, the centre rounded to their type T, from each entry.
#pragma once

#include <span>

#include "operators/frame.hpp"
#include "platform/workers.hpp"
#include "rows/row_weights.hpp"

namespace hebbpca {

template <class T>
class FoldedFrame {
 public:
  // Writes gain ⊙ W to `folded`.
  FoldedFrame(const Frame& frame, In<double> W, View<T> folded, Workers& workers)
      : frame_(frame), offset_(frame.centre), bias_(W.cols()) {
    // Float32's error bound also covers a centre of up to √8 times the rows' usual length.
    if (!frame.has_centre_within(std::is_same_v<T, float> ? 8 : 1)) {
      centre_ = Matrix<T>(W.rows(), 1);
      for (Index j = 0; j < W.rows(); ++j) {
        centre_(j, 0) = static_cast<T>(offset_[j]);
        offset_[j] -= centre_(j, 0);
      }
    }
    const int n_parts = workers.threads_for(32.0 * W.rows() * W.cols(), W.cols());
    workers.run(n_parts, [&](int part) {
      const Range cols = share_of(W.cols(), part, n_parts);
      for (Index k = cols.first; k < cols.end(); ++k) {
        double bias = 0;
        for (Index j = 0; j < W.rows(); ++j) {
          folded(j, k) = static_cast<T>(W(j, k) * frame.gain[j]);
          bias += offset_[j] * folded(j, k);
        }
        bias_[k] = bias;
      }
    });
  }

  // Whether raw rows, which are about 1/gain in size, keep their products within T's range.
  static bool suits(const Frame& frame) {
    const auto is_harmless = [](double gain) { return gain == 0 || is_moderate(gain); };
    return std::is_same_v<T, double> || std::ranges::all_of(frame.gain, is_harmless);
  }

  // c, or nothing for 0
  std::span<const T> centre() const { return {centre_.data(), centre_.data() + centre_.size()}; }

  void subtract_bias(View<T> O) const {
    for (Index k = 0; k < O.cols(); ++k)
      for (Index i = 0; i < O.rows(); ++i) O(i, k) -= bias_[k];
  }

  // O ← wO, and then sums += 1ᵀO
  static void weigh(View<T> O, RowWeights weights, Vector& sums) {
    for (Index i = 0; i < O.rows(); ++i)
      for (Index k = 0; k < O.cols(); ++k) {
        O(i, k) *= weights[i];
        sums[k] += O(i, k);
      }
  }

  // Turns some entries of a column of (X − 1c)ᵀ(wO) into H's, given that column's 1ᵀ(wO).
  void unfold(double* h, double output_sum, Range features) const {
    for (Index j = features.first; j < features.end(); ++j) {
      // A column of gain 0 takes no part. It can be of any size, so its sum may have overflowed.
      const double gain = frame_.gain[j];
      h[j] = gain == 0 ? 0 : (h[j] - offset_[j] * output_sum) * gain;
    }
  }

 private:
  const Frame& frame_;
  Matrix<T> centre_;
  Vector offset_, bias_;  // δ, and δ(gain ⊙ W)
};

}  // namespace hebbpca
