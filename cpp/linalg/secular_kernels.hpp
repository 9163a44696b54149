// The eigenpairs of D + zzᵀ, for a diagonal D of distinct, rising entries d. The eigenvalues are
// the roots of the secular equation
//
//   f(λ) = 1 + Σ_j z_j²/(d_j − λ) = 0,
//
// one above each d_j, and a root's eigenvector is (D − λ)⁻¹z.
#pragma once

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca {

// λ = pole + offset, where `pole` is the nearer d_j. So each d_j − λ is accurate relative to
// itself.
struct SecularRoot {
  double pole, offset;

  double below(double d) const { return (d - pole) - offset; }  // d − λ
};

template <Isa isa>
struct SecularKernels {
  // The root above d[i].
  static SecularRoot root(const Vector& d, const Vector& z, Index i);

  // Replaces these entries of z by those for which the computed roots are exact. The eigenvectors
  // are then orthogonal, however close the roots are (Gu and Eisenstat 1995).
  static void fit_weights(const Vector& d, const std::vector<SecularRoot>& roots, Range entries,
                          Vector& z);

  // Writes (D − λ)⁻¹z.
  static void eigenvector(const Vector& d, const Vector& z, SecularRoot root, double* u);
};

}  // namespace hebbpca
