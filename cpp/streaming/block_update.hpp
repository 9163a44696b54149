// The block solver's update of its factor F (factor.hpp), written once for the host and for a
// device.
#pragma once

#include "streaming/large_columns.hpp"
#include "streaming/summary.hpp"

namespace hebbpca {

// The tall matrices of an update, wherever they are kept. A = FFᵀ + ZᵀZ, and Y starts as F.
class Sketch {
 public:
  virtual ~Sketch() = default;

  // Sets Y = AW, where W is Y's columns at unit length, and random ones orthogonal to those up to
  // `n_columns`. Returns WᵀY.
  virtual Matrix<double> multiply(Index n_columns, Precision precision) = 0;

  // Y ← YC
  virtual void recombine(In<double> C) = 0;

  // YᵀY
  virtual Matrix<double> gram() = 0;

  // A sketch that keeps large columns apart has one more column in W for each.
  virtual Index n_large() const { return 0; }
  virtual void separate_large() {}
};

// What a new factor keeps, and what it leaves out.
struct Truncation {
  Vector values;         // its columns' squared lengths
  double discarded = 0;  // the largest eigenvalue that was found and not kept
};

// Leaves the factor of FFᵀ + ZᵀZ as the sketch's Y. `values` are those of F.
Truncation update_factor(Sketch& sketch, const Vector& values, const Arrival& arrival,
                         const StreamContext& context);

// The first `width` eigenpairs of a factor's Gram matrix, less any that are rounding error.
std::pair<Matrix<double>, Truncation> leading_rotation(Matrix<double> gram, Index width,
                                                       Index n_large, Workers& workers);

}  // namespace hebbpca
