// What a product H = SW says about the vectors W that it was taken at.
#pragma once

#include "linalg/blas.hpp"

namespace hebbpca {

// Estimates λ of the eigenvalues of S, and the error ‖Sv − λv‖ of each unit vector v.
struct Estimates {
  Vector values, errors;
};

// The Rayleigh quotients λ = wᵀh / wᵀw of W's columns.
inline Estimates rayleigh_estimates(In<double> W, In<double> H) {
  const Index n = W.rows();
  Estimates estimates{Vector(W.cols()), Vector(W.cols())};
  Vector difference(n);
  for (Index i = 0; i < W.cols(); ++i) {
    const double *w = W.col(i), *h = H.col(i), length = norm(w, n);
    if (length == 0) continue;
    const double value = dot(w, h, n) / length / length;
    for (Index j = 0; j < n; ++j) difference[j] = h[j] - value * w[j];
    estimates.values[i] = value;
    estimates.errors[i] = norm(difference.data(), n) / length;
  }
  return estimates;
}

}  // namespace hebbpca
