#include "solvers/classroom.hpp"

#include <cmath>
#include <stdexcept>

#include "platform/workers.hpp"
#include "solvers/steps.hpp"

namespace hebbpca {
namespace {

template <class T>
Matrix<T> finite(Matrix<T> A) {
  if (std::all_of(A.data(), A.data() + A.size(), [](T x) { return std::isfinite(x); })) return A;
  throw std::overflow_error("The products overflow. Scale X down, or use float64 weights.");
}

template <class T>
Estimates estimates_at(In<T> W, In<T> H) {
  return rayleigh_estimates(Matrix<double>(W), Matrix<double>(H));
}

}  // namespace

template <class T>
void update(Rule<T>& rule, In<T> X, double rate) {
  normalized_step<T>(rule.weights, finite(rule.gradient(X)), rate);
}

template <class T>
History train(Rule<T>& rule, In<T> X, Index n_steps, double rate) {
  double trace = 0;
  for (Index i = 0; i < X.rows(); ++i) trace += std::pow(1.0 * norm(X.row(i), X.cols()), 2);

  History history;
  Matrix<T> start = rule.weights.clone();
  try {
    Matrix<T> H = rule.hebbian(X);
    for (Index step = 1; step <= n_steps; ++step) {
      checkpoint();
      normalized_step<T>(rule.weights, finite(rule.direction(H, rule.weights)), rate);
      H = finite(rule.hebbian(X));
      const Estimates estimates = estimates_at<T>(rule.weights, H);
      history.push_back(
          {step, step + 1, estimates.values, relative_residuals(estimates, trace, 1)});
    }
  } catch (...) {
    rule.weights = std::move(start);
    throw;
  }
  return history;
}

template <class T>
Vector rayleigh_quotients(const Rule<T>& rule, In<T> X) {
  return estimates_at<T>(rule.weights, finite(rule.hebbian(X))).values;
}

template void update(Rule<float>&, In<float>, double);
template void update(Rule<double>&, In<double>, double);
template History train(Rule<float>&, In<float>, Index, double);
template History train(Rule<double>&, In<double>, Index, double);
template Vector rayleigh_quotients(const Rule<float>&, In<float>);
template Vector rayleigh_quotients(const Rule<double>&, In<double>);

}  // namespace hebbpca
