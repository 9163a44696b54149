#include "solvers/estimates.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

Estimates rayleigh_estimates(In<double> W, In<double> H) {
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

Vector relative_residuals(const Estimates& estimates, double zero, double tol) {
  Vector residuals = estimates.errors;
  for (std::size_t i = 0; i < residuals.size() && zero > 0; ++i)
    residuals[i] /= std::max(estimates.values[i], zero / tol);
  return residuals;
}

}  // namespace hebbpca
