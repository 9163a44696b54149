#include "solvers/estimates.hpp"

namespace hebbpca {

Vector relative_residuals(const Estimates& estimates, double zero, double tol) {
  Vector residuals = estimates.errors;
  for (std::size_t i = 0; i < residuals.size() && zero > 0; ++i)
    residuals[i] /= std::max(std::abs(estimates.values[i]), zero / tol);
  return residuals;
}

}  // namespace hebbpca
