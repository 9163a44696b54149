#include "solvers/krylov_basis.hpp"

#include <utility>

#include "linalg/eigen.hpp"

namespace hebbpca {

KrylovBasis::KrylovBasis(Problem& problem, In<double> start, Index capacity, Shortcuts shortcuts)
    : problem_(problem),
      shortcuts_(shortcuts),
      next_(start.cols()),
      V_(start),
      sketch_(problem.n, shortcuts.drift > 0 ? 2 : 0) {
  orthonormalize(problem.workers, V_, problem.random);
  reserve(capacity);
}

void KrylovBasis::reserve(Index capacity) {
  if (capacity <= capacity_) return;
  const Index columns = std::min(problem_.n, capacity + next_);
  problem_.require_memory(8.0 * problem_.n * (columns + 3 * next_) + 32.0 * capacity * capacity);
  auto V = Matrix<double>::uninitialized(problem_.n, columns);
  Matrix<double> T(capacity, capacity);
  copy(V_.col_range(0, size_ + next_), V.col_range(0, size_ + next_));
  copy(View<double>(T_), T.row_range(0, capacity_).col_range(0, capacity_));
  V_ = std::move(V);
  T_ = std::move(T);
  capacity_ = capacity;
}

void KrylovBasis::extend() {
  Workers& workers = problem_.workers;
  const Range block{size_, next_};
  Matrix<double> R = problem_.hebbian(V_.col_range(block.first, block.count), shortcuts_.precision);
  size_ = block.end();
  next_ = std::min(next_, problem_.n - size_);

  // R = SQ − V(VᵀSQ), and VᵀSQ is the new rows of T
  const Matrix<double> overlaps = project_out(workers, V_.col_range(coupled_, size_ - coupled_), R);
  copy(overlaps.t(), T_.row_range(block.first, block.count).col_range(coupled_, size_ - coupled_));
  coupled_ = block.first;

  // R = QB
  const View<double> Q = V_.col_range(size_, next_);
  copy(R.col_range(0, next_), Q);
  add_to_sketch(V_.col_range(block.first, block.count));
  if (next_ > 0) orthonormalize_next(Q);
  B_ = inner_products(workers, Q, R);
}

// Rounding gives Q a part along the older blocks, which grows with each step. Removing it reads
// all of V twice, so it waits until the sketch shows too much. The next block inherits the part
// of the one before, and is cleaned too.
void KrylovBasis::orthonormalize_next(View<double> Q) {
  const bool follows_drift = std::exchange(has_drifted_, false);
  if (sketch_.cols() > 0 && !follows_drift) {
    orthonormalize(problem_.workers, Q, problem_.random);
    const Vector overlaps = column_norms(inner_products(problem_.workers, sketch_, Q));
    has_drifted_ = std::ranges::max(overlaps) > shortcuts_.drift;
    if (!has_drifted_) return;
  }
  orthonormalize(problem_.workers, Q, problem_.random, V_.col_range(0, size_));
}

void KrylovBasis::add_to_sketch(In<double> columns) {
  if (sketch_.cols() == 0) return;
  Matrix<double> amounts(columns.cols(), sketch_.cols());
  randomize(amounts, problem_.random);
  add_combinations(problem_.workers, columns, amounts, sketch_, 1);
}

Eigenpairs KrylovBasis::ritz_pairs() const {
  return leading_eigenpairs(problem_.workers,
                            Matrix<double>(T_.row_range(0, size_).col_range(0, size_)),
                            [](const Vector& values) { return std::ssize(values); });
}

Estimates KrylovBasis::estimates(const Eigenpairs& ritz, Index count) const {
  Matrix<double> leaks(B_.rows(), count);
  multiply(B_, ritz.vectors.row_range(size_ - B_.cols(), B_.cols()).col_range(0, count), leaks);
  return {{ritz.values.begin(), ritz.values.begin() + count}, column_norms(leaks)};
}

Matrix<double> KrylovBasis::vectors(const Eigenpairs& ritz, Index count) const {
  Matrix<double> found =
      combinations(problem_.workers, V_.col_range(0, size_), ritz.vectors.col_range(0, count));
  if (shortcuts_.drift > 0) orthonormalize(problem_.workers, found, problem_.random);
  return found;
}

void KrylovBasis::restart(const Eigenpairs& ritz, Index keep) {
  recombine(problem_.workers, V_.col_range(0, size_), ritz.vectors.col_range(0, keep));
  T_.fill(0);
  if (is_complete()) {  // nothing lies outside V, so start again from its best vectors
    size_ = 0;
    next_ = keep;
  } else {
    copy(V_.col_range(size_, next_), V_.col_range(keep, next_));
    for (Index i = 0; i < keep; ++i) T_(i, i) = ritz.values[i];
    size_ = keep;
  }
  coupled_ = 0;
  sketch_.fill(0);
  add_to_sketch(V_.col_range(0, size_));
}

}  // namespace hebbpca
