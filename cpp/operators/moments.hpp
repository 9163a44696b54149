#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// Weighted statistics of each column, in float64.
struct Moments {
  Index rows = 0;
  double weight = 0;  // Σw
  Vector mean;
  Vector scatter;    // Σw(x − mean)², exactly 0 for a constant column
  Vector magnitude;  // max |x|, which tells tiny values from constant ones

  static Moments none(Index n) { return {0, 0, Vector(n), Vector(n), Vector(n)}; }

  // Takes in the moments of other rows (Chan, Golub and LeVeque 1979).
  void merge(const Moments& other);

  // Given Σw(x − shift) in `mean` and Σw(x − shift)² in `scatter`, makes them what they say.
  void unshift(const Vector& shift);
};

}  // namespace hebbpca
