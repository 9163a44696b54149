// The columns' statistics in a stream. A row of weight w that has faded by d counts as w·d.
#pragma once

#include "operators/frame.hpp"
#include "operators/moments.hpp"

namespace hebbpca {

struct RunningMoments {
  Moments moments;
  // What float64 cannot hold of each mean. Without it, a fading mean would stall a few roundings
  // short of a column that has stuck at one value, and that gap would pass for variance.
  Vector mean_remainder;
  double doubly_faded = 0;        // Σwd²
  std::vector<bool> is_constant;  // whether the column varies by rounding at most

  // The moments of one batch. Only its rows decide which columns are constant.
  static RunningMoments of(Moments moments, double doubly_faded);

  Index n_features() const { return std::ssize(moments.mean); }

  // Σwd − Σwd²/Σwd, which makes a variance unbiased. It is N − 1 if nothing fades.
  double degrees_of_freedom() const;

  // With every weight multiplied by `kept`.
  RunningMoments faded(double kept) const;

  // With later rows (Chan, Golub and LeVeque 1979). A deviation within the share `rounding` of
  // its mean is rounding error.
  RunningMoments merged(const RunningMoments& later, double rounding) const;

  // The diagonal of ZᵀZ under these gains, about the means or about 0.
  Vector diagonal(const Vector& gain, bool is_centred) const;
};

// A batch's weights once its last row is in, and their Σwd².
struct FadedWeights {
  Vector weights;
  double doubly_faded = 0;
};

FadedWeights fade_weights(Vector weights, double half_life);

// How to see a batch so that its ZᵀZ is all that it adds to the scatter, and the trace of that.
struct BatchFrame {
  Frame frame;
  double trace = 0;
};

// With `has_gaps`, a gap is filled with the frame's centre, and so adds nothing.
BatchFrame frame_for_batch(const Moments& batch, const RunningMoments& earlier, const Vector& gain,
                           bool is_centred, bool has_gaps);

// The row z for which zzᵀ is the scatter of the two means about their own mean.
Vector row_between(const RunningMoments& a, const RunningMoments& b, const Vector& gain);

// What to multiply each column of Z by, and what that multiplies tr ZᵀZ by.
struct Rescaling {
  Vector factors;
  double growth = 1;
};

// For a scatter with this diagonal to go from one gain to another, and to fade by `kept`.
Rescaling rescaling(const Vector& diagonal, const Vector& from, const Vector& to, double kept);

}  // namespace hebbpca
