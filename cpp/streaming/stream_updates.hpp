// How each streaming solver takes in one batch Z. None changes its arguments.
#pragma once

#include "linalg/tall.hpp"
#include "operators/local_operator.hpp"

namespace hebbpca {

// The block solver keeps the scatter so far as FFᵀ. This returns the factor of FFᵀ + ZᵀZ, with
// at most `width` orthogonal columns, longest first. `batch_trace` is tr ZᵀZ.
Matrix<double> block_update(Workers& workers, Operator& batch, double batch_trace, In<double> F,
                            Index k, Index width, Precision precision, Random& random);

// The factor with at most `width` orthogonal columns that is nearest to FFᵀ.
Matrix<double> compress_factor(Workers& workers, In<double> F, Index width);

// Sanger's rule keeps its weights, and for each neuron two sums of squared outputs.
struct SangerState {
  Matrix<double> W;
  Vector energies;  // recent ones, which set the step
  Vector scatters;  // all since it took up its direction, which estimate the eigenvalue
};

// One step a row. The energies are multiplied by retention[i] before row i is added.
SangerState sanger_update(Workers& workers, LocalOperator& batch, const SangerState& state,
                          const Vector& retention, Random& random);

}  // namespace hebbpca
