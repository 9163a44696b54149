#pragma once

#include "rows/decoding.hpp"

namespace hebbpca {

// How stored rows X with weights w are seen:  Z = diag(√w) (decoded X − 1·centre) diag(gain).
struct Frame {
  Vector centre, gain;  // an entry for each chosen column
  // The mean of ‖(x − centre) ⊙ gain‖². If ‖centre ⊙ gain‖² is at most this, centring after a
  // product causes no cancellation. A caller that does not know it gives 0, to centre first.
  double spread = 0;
  Decoding decoding{};

  bool has_centre_within(double spreads) const {
    double distance = 0;
    for (std::size_t j = 0; j < centre.size(); ++j)
      distance += centre[j] * gain[j] * (centre[j] * gain[j]);
    return distance <= spreads * spread;
  }
};

}  // namespace hebbpca
