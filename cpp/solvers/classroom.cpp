#include "solvers/classroom.hpp"

#include <cmath>

#include "platform/workers.hpp"
#include "steps.hpp"

namespace hebbpca {
namespace {

template <class T>
Matrix<T> finite(Matrix<T> A) {
  require_finite<T>(A);
  return A;
}

template <class T>
Estimates estimates_at(In<T> W, In<T> H) {
  return rayleigh_estimates(Matrix<double>(W), Matrix<double>(H));
}

}  // namespace

template <class T>
History train(Rule<T>& rule, In<T> X, Index n_steps, double rate) {
  double trace = 0;
  for (Index i = 0; i < X.rows(); ++i) trace += std::pow(column_length<T>(X.t(), i), 2);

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
          {step, step + 1, estimates.values, relative_residuals(estimates, zero_level(trace), 1)});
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

template History train(Rule<float>&, In<float>, Index, double);
template History train(Rule<double>&, In<double>, Index, double);
template Vector rayleigh_quotients(const Rule<float>&, In<float>);
template Vector rayleigh_quotients(const Rule<double>&, In<double>);

}  // namespace hebbpca
