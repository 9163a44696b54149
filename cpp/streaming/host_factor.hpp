// The block solver's factor F in this process's memory. `diagonal` is that of the whole scatter.
#pragma once

#include "streaming/block_update.hpp"

namespace hebbpca {

struct Factor {
  Matrix<double> F;
  double discarded = 0;  // as in `Truncation`
};

// The factor of FFᵀ + ZᵀZ.
Factor block_update(Workers& workers, Operator& batch, In<double> F, const Vector& diagonal,
                    const BlockRequest& request, Random& random);

// The factor with at most `width` orthogonal columns that is nearest to BBᵀ.
Factor compress_factor(Workers& workers, In<double> B, const Vector& diagonal, Index width);

// The factor of diag(f) FFᵀ diag(f).
Matrix<double> rescale_factor(Workers& workers, In<double> F, const Vector& factors,
                              const Vector& diagonal, Index width);

// The squared lengths of F's columns, which are the eigenvalues of FFᵀ.
Vector factor_values(In<double> F);

}  // namespace hebbpca
