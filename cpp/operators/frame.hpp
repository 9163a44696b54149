#pragma once

#include "rows/decoding.hpp"

namespace hebbpca {

// A mean this many deviations out is subtracted before a product, however large other columns are.
constexpr double far_mean = 1e3;

inline double square(double x) { return x * x; }

// Whether a gain or a divisor is so near 1 that no step with it under- or overflows in float32.
inline bool is_moderate(double factor) { return factor > 0x1p-60 && factor < 0x1p60; }

// How stored rows X with weights w are seen:  Z = diag(√w) (decoded X − 1·centre) diag(gain).
struct Frame {
  Vector centre, gain;  // an entry for each chosen column
  // The mean of ‖(x − centre) ⊙ gain‖². If ‖centre ⊙ gain‖² is at most this, centring after a
  // product causes no cancellation. A caller that does not know it gives 0, to centre first.
  double spread = 0;
  Decoding decoding{};

  bool has_centre_within(double spreads) const {
    double distance = 0;
    for (std::size_t j = 0; j < centre.size(); ++j) distance += square(centre[j] * gain[j]);
    return distance <= spreads * spread;
  }
};

}  // namespace hebbpca
