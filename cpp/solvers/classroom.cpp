#include "solvers/classroom.hpp"

#include <cmath>

#include "platform/workers.hpp"

namespace hebbpca {
namespace {

template <class T>
Matrix<T> finite(Matrix<T> A) {
  require_finite<T>(A);
  return A;
}

// Hebb's weights can grow until wᵀh overflows, so both are first divided by ‖w‖.
template <class T>
Estimates estimates_at(In<T> weights, In<T> product) {
  Matrix<double> W(weights), H(product);
  for (Index i = 0; i < W.cols(); ++i) {
    const double length = norm(W.col(i), W.rows());
    for (Index j = 0; j < W.rows() && length > 0; ++j) {
      W(j, i) /= length;
      H(j, i) /= length;
    }
  }
  return rayleigh_estimates(W, H);
}

// What is kept of the training as it goes.
template <class T>
class Recorder {
 public:
  Recorder(In<T> X, In<T> start, const std::vector<Index>& steps)
      : training{{}, Matrix<T>(start.rows(), start.cols() * (std::ssize(steps) + 1))},
        steps_(steps) {
    for (Index i = 0; i < X.rows(); ++i) trace_ += std::pow(column_length<T>(X.t(), i), 2);
    copy(start, training.weights.col_range(0, start.cols()));
  }

  // Keeps the weights if this is one of the recorded steps, and says whether it is.
  bool keep_weights(Index step, In<T> W) {
    if (n_kept_ == std::ssize(steps_) || steps_[n_kept_] != step) return false;
    ++n_kept_;
    copy(W, training.weights.col_range(n_kept_ * W.cols(), W.cols()));
    return true;
  }

  void keep_estimates(Index step, In<T> W, In<T> H) {
    const Estimates estimates = estimates_at<T>(W, H);
    training.estimates.push_back(
        {step, step + 1, estimates.values, relative_residuals(estimates, zero_level(trace_), 1)});
  }

  Training<T> training;

 private:
  const std::vector<Index>& steps_;
  Index n_kept_ = 0;
  double trace_ = 0;
};

// One product H = XᵀXW gives both the estimates at W and the next step.
template <class T>
void train_on_all_rows(Rule<T>& rule, In<T> X, const Lesson& lesson, Recorder<T>& recorder) {
  Matrix<T> H = rule.hebbian(X);
  for (Index step = 1; step <= lesson.n_steps; ++step) {
    checkpoint();
    rule.move(rule.direction(H, rule.weights), X.rows(), lesson.rate, lesson.step);
    H = finite(rule.hebbian(X));
    recorder.keep_estimates(step, rule.weights, H);
    recorder.keep_weights(step, rule.weights);
  }
}

// XᵀX, if it is no larger than X and costs less than `n_columns` columns of XᵀXW. Else nothing.
template <class T>
Matrix<T> scatter_if_cheaper(In<T> X, Index n_columns) {
  if (X.cols() > std::min(X.rows(), 2 * n_columns)) return {};
  constexpr Index tile_rows = 256;
  Matrix<T> S(X.cols(), X.cols());
  for (Index first = 0; first < X.rows(); first += tile_rows) {
    checkpoint();
    const In<T> tile = X.row_range(first, std::min(tile_rows, X.rows() - first));
    add_product(tile.t(), tile, S);
  }
  return S;
}

template <class T>
void train_online(Rule<T>& rule, In<T> X, const Lesson& lesson, Recorder<T>& recorder) {
  const Index k = rule.weights.cols();
  const Matrix<T> S = scatter_if_cheaper<T>(X, k * std::ssize(lesson.recorded_steps));
  Index first = 0;
  for (Index step = 1; step <= lesson.n_steps; ++step) {
    checkpoint();
    const Index count = std::min(lesson.batch_size, X.rows() - first);
    rule.update(X.row_range(first, count), lesson.rate, lesson.step);
    first = (first + count) % X.rows();

    if (!recorder.keep_weights(step, rule.weights)) continue;
    Matrix<T> H = S.size() ? Matrix<T>(X.cols(), k) : rule.hebbian(X);
    if (S.size()) multiply(S, rule.weights, H);
    recorder.keep_estimates(step, rule.weights, finite(std::move(H)));
  }
}

}  // namespace

template <class T>
Training<T> train(Rule<T>& rule, In<T> X, const Lesson& lesson) {
  Matrix<T> start = rule.weights.clone();
  Recorder<T> recorder(X, start, lesson.recorded_steps);
  try {
    (lesson.batch_size > 0 ? train_online<T> : train_on_all_rows<T>)(rule, X, lesson, recorder);
  } catch (...) {
    rule.weights = std::move(start);
    throw;
  }
  return std::move(recorder.training);
}

template <class T>
Vector rayleigh_quotients(const Rule<T>& rule, In<T> X) {
  return estimates_at<T>(rule.weights, finite(rule.hebbian(X))).values;
}

template Training<float> train(Rule<float>&, In<float>, const Lesson&);
template Training<double> train(Rule<double>&, In<double>, const Lesson&);
template Vector rayleigh_quotients(const Rule<float>&, In<float>);
template Vector rayleigh_quotients(const Rule<double>&, In<double>);

}  // namespace hebbpca
