// The block solver keeps the scatter so far as FFᵀ. F has orthogonal columns, longest first: the
// components, and some spares. Nothing here changes the F that it is given.
#pragma once

#include "linalg/tall.hpp"
#include "operators/operator.hpp"
#include "streaming/giant_columns.hpp"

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

  // A sketch that knows of giant columns has one more column in W for each.
  virtual Index n_giants() const { return 0; }
  virtual void separate_giants() {}
};

struct BlockRequest {
  Index n_features = 1;
  Index count = 1, width = 1;  // of components, and of F's columns at most
  double batch_trace = 0, total_trace = 0;
  bool is_float32 = false;  // whether the rows are
};

// What a new factor keeps, and what it leaves out.
struct Truncation {
  Vector values;         // its columns' squared lengths
  double discarded = 0;  // the largest eigenvalue that was found and not kept
};

// Leaves the factor of FFᵀ + ZᵀZ as the sketch's Y. `values` are those of F.
Truncation update_factor(Sketch& sketch, const Vector& values, const BlockRequest& request);

// The first `width` eigenpairs of a factor's Gram matrix, less any that are rounding error.
std::pair<Matrix<double>, Truncation> leading_rotation(Matrix<double> gram, Index width,
                                                       Index n_giants);

}  // namespace hebbpca
