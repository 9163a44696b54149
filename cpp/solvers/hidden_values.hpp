// Small residuals show that Ritz values are eigenvalues, and not that none was passed over: on a
// flat spectrum, any vector has a small residual. This is the test that one was not.
//
// Let Su = μu, for a unit u. Multiplying the Lanczos relation by u gives the start's part along u,
//
//   Q₁ᵀu = G(μ)·Qᵀu,   G(μ) = E₁ᵀ(μ − T)⁻¹E Bᵀ,
//
// so ‖Q₁ᵀu‖ ≤ ‖G(μ)‖. A random start is seldom nearly orthogonal to a given vector, so where ‖G‖
// is small an eigenvalue is improbable. The steps that this takes are at worst those of Kuczyński
// and Woźniakowski (1992), and on a spectrum that decays they are taken anyway.
#pragma once

#include "linalg/blas.hpp"

namespace hebbpca {

// The Ritz pairs (θ, Y) of T at the end of a run, or at a restart.
struct Cycle {
  Vector values;
  Matrix<double> entries;    // the rows of Y for the block that the cycle began with
  Matrix<double> residuals;  // BEᵀY, whose columns are as long as the residuals SVy − θVy
};

class HiddenValues {
 public:
  // For a start of `width` random vectors of length n.
  HiddenValues(Index n, Index width);

  // G is the product of the cycles' own. A restart keeps Q, which the next cycle begins with.
  void restart_after(Cycle ended);

  // Whether an eigenvalue at μ is improbable: the random start would have to be almost
  // orthogonal to its eigenvector.
  bool rules_out(double value, const Cycle& latest) const;

  // Whether that holds everywhere above the last of the leading Ritz values, outside their margins.
  bool rules_out_all(const Vector& margins, const Cycle& latest) const;

  // Whether one of the leading Ritz vectors is a mixture of many eigenvectors, some of which may
  // have values more than its margin above its own.
  bool may_mix_eigenvectors(const Vector& margins, const Cycle& latest) const;

 private:
  double overlap_bound(double value, const Cycle& latest) const;  // √n·‖G(μ)‖

  Index n_, followed_;
  double least_likely_overlap_;
  std::vector<Cycle> earlier_;
};

// The margin, as a share of the eigenvalue, outside which a fit to `tol` rules hidden ones out.
// The residuals of an ordinary fit already do so at 100·tol.
inline double hiding_margin(double tol) { return std::min(100 * tol, std::max(0.01, 5 * tol)); }

}  // namespace hebbpca
