// The exact solver keeps the whole scatter S. Nothing here changes the S that it is given.
#pragma once

#include <functional>

#include "linalg/tall.hpp"

namespace hebbpca {

// S + ZᵀZ, in the memory of ZᵀZ
Matrix<double> add_scatters(Workers& workers, In<double> S, Matrix<double> ZtZ);

// diag(f) S diag(f)
Matrix<double> rescale_scatter(Workers& workers, In<double> S, const Vector& factors);

// A + B + zzᵀ
Matrix<double> join_scatters(In<double> A, In<double> B, const Vector& z);

// Estimates of `count` leading eigenvectors, from earlier ones V: the best that the span of V, SV
// and S²V holds (Rayleigh–Ritz). It costs a few products, and can miss a direction that is new.
Matrix<double> follow_eigenvectors(Workers& workers,
                                   const std::function<Matrix<double>(In<double>)>& times_scatter,
                                   In<double> earlier, Index count, Random& random);

}  // namespace hebbpca
