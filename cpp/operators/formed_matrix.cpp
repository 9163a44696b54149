#include "operators/formed_matrix.hpp"

#include "linalg/eigen.hpp"

namespace hebbpca {

ErrorBound floating_point_bound(const Capabilities& offered, Precision precision) {
  return [offered, precision](In<double> w, double energy, double largest_value) {
    const double length = norm(w.data(), w.rows());
    if (length == 0) return RoundingError();
    return offered.rounding_error(precision, largest_value * length, energy / length);
  };
}

StoredScatter::StoredScatter(Matrix<double> S, const Workers& workers, ErrorBound bound)
    : owned_(std::move(S)), S_(owned_), workers_(workers) {
  error_along = std::move(bound);
}

StoredScatter::StoredScatter(In<double> S, const Workers& workers) : S_(S), workers_(workers) {
  error_along = floating_point_bound({}, Precision::float64);
}

Capabilities StoredScatter::capabilities() {
  const double elements = 1.0 * S_.rows() * S_.rows();
  return {.cost = {.read = seconds_for_bytes(8 * elements, workers_.size()),
                   .column = seconds_for_flops(2 * elements, workers_.size())},
          .is_factored = false};
}

Matrix<double> StoredScatter::hebbian(In<double> W, Precision) {
  return inner_products(workers_, S_, W);
}

void StoredScatter::add_product(In<double> L, In<double> R) {
  if (owned_.cols() == 0) S_ = owned_ = copy_of(workers_, S_);
  add_combinations(workers_, L, R.t(), owned_, 1);
}

Spectrum StoredScatter::leading(const std::function<Index(const Vector&)>& count) {
  Matrix<double> V = leading_eigenpairs(workers_, copy_of(workers_, S_), count).vectors;
  Estimates estimates = rayleigh_estimates(V, hebbian(V, Precision::float64));
  return {std::move(V), std::move(estimates)};
}

}  // namespace hebbpca
