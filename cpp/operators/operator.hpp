// Where the data meet the solvers. A source knows where the rows X and their weights w are, and
// computes with Z = diag(√w) (X − 1·centre) diag(gain), which it never forms.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// The origin and the units in which rows are seen.
struct Frame {
  Vector centre, gain;
  // The mean of ‖(x − centre) ⊙ gain‖², or 0 if unknown. Where the centre is no further out
  // than the rows are spread, it can be subtracted after a product at no loss of accuracy.
  double spread = 0;
};

enum class Precision { float32, float64 };

// Seconds on a nominal machine. Only their ratios matter; timing would make fits irreproducible.
struct Cost {
  double latency = 0;  // of starting a pass
  double read = 0;     // of reading the data once, which overlaps with arithmetic
  double column = 0;   // of the arithmetic for one column of a Hebbian product, in float64
  double scatter = 0;  // of the arithmetic for ZᵀZ, in float64
  bool float32_is_faster = true;

  double of_pass(double arithmetic, Precision precision) const {
    return latency + std::max(read, precision == Precision::float32 ? arithmetic / 2 : arithmetic);
  }
};

class Source {
 public:
  virtual ~Source() = default;

  virtual Index n_features() const = 0;
  virtual Cost cost() const = 0;

  // H = Zᵀ(ZW), in one read of the data.
  virtual Matrix<double> hebbian(const Frame& frame, In<double> W, Precision precision) = 0;

  // ZᵀZ, in one read of the data.
  virtual Matrix<double> scatter(const Frame& frame, Precision precision) = 0;
};

}  // namespace hebbpca
