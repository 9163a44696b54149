#include "solvers/krylov_basis.hpp"

#include <utility>

#include "linalg/eigen.hpp"
#include "solvers/planning/cost_model.hpp"

namespace hebbpca {

KrylovBasis::KrylovBasis(Problem& problem, const Start& start, Index capacity,
                         Approximations approximations)
    : problem_(problem),
      algebra_(problem.capabilities.basis_holder != nullptr
                   ? problem.capabilities.basis_holder->block_algebra(problem.workers)
                   : host_algebra(problem.data, problem.workers)),
      approximations_(approximations),
      next_(start.width),
      first_block_{0, start.width},
      V_(algebra_->allocate(start.width)) {
  const Index given = start.given.cols();
  if (given > 0) algebra_->upload(start.given, V_.col_range(0, given));
  if (given < next_) algebra_->randomize(V_.col_range(given, next_ - given), problem.random);
  algebra_->orthonormalize(V_, V_.col_range(0, 0), problem.random);
  if (approximations.drift > 0) sketch_ = algebra_->allocate(2);
  clear_sketch();
  reserve(capacity);
}

void KrylovBasis::reserve(Index capacity) {
  if (capacity <= capacity_) return;
  const Index columns = std::min(problem_.n, capacity + next_);
  problem_.require_memory(8.0 * problem_.n * (columns + 3 * next_) + 32.0 * capacity * capacity);
  Block V = algebra_->allocate(columns);
  Matrix<double> T(capacity, capacity);
  algebra_->copy(V_.col_range(0, size_ + next_), V.col_range(0, size_ + next_));
  copy(T_, T.row_range(0, capacity_).col_range(0, capacity_));
  V_ = std::move(V);
  T_ = std::move(T);
  capacity_ = capacity;
}

void KrylovBasis::extend() {
  const Range added{size_, next_};
  const Block newest = V_.col_range(added.first, added.count);
  problem_.count_pass();
  const Block R = algebra_->hebbian(newest, approximations_.precision);
  size_ = added.end();
  next_ = std::min(next_, problem_.n - size_);

  // SQ = VC + Q′B, and C is the new rows of T
  const Range recent{coupled_, size_ - coupled_};
  add_to_sketch(newest);
  Factors factors = factor(R, recent);
  copy(factors.C.t(), T_.row_range(added.first, added.count).col_range(recent.first, recent.count));
  B_ = std::move(factors.B);
  coupled_ = added.first;
}

// Factors R = VC + QB, and writes Q. In exact arithmetic R is orthogonal to all but the `recent`
// columns of V, so C has a row for those alone.
Factors KrylovBasis::factor(const Block& R, Range recent) {
  const Block Q = V_.col_range(size_, next_);
  if (next_ == R.cols()) {
    if (std::optional<Factors> all = algebra_->factor(R, V_.col_range(0, size_), Q))
      return {Matrix<double>(all->C.row_range(recent.first, recent.count)), std::move(all->B)};
  }
  const Block V = V_.col_range(recent.first, recent.count);
  Factors found{algebra_->inner_products(V, R), Matrix<double>(0, R.cols())};
  if (is_complete()) return found;
  algebra_->add_combinations(V, found.C, R, -1);
  algebra_->copy(R.col_range(0, next_), Q);
  orthonormalize_next(Q);
  found.B = algebra_->inner_products(Q, R);
  return found;
}

// Partial reorthogonalization. Rounding gives Q a part along the older blocks, which grows with
// each step. Removing it reads all of V twice, so that is done only when the sketch shows a part
// above the allowed drift. The recurrence passes that part on, so the next block is treated too.
void KrylovBasis::orthonormalize_next(const Block& Q) {
  const bool follows_drift = std::exchange(has_drifted_, false);
  if (sketch_.cols() > 0 && !follows_drift) {
    algebra_->orthonormalize(Q, V_.col_range(0, 0), problem_.random);
    const Vector overlaps = column_norms(algebra_->inner_products(sketch_, Q));
    has_drifted_ = std::ranges::max(overlaps) > approximations_.drift;
    if (!has_drifted_) return;
  }
  algebra_->orthonormalize(Q, V_.col_range(0, size_), problem_.random);
}

void KrylovBasis::clear_sketch() {
  if (sketch_.cols() > 0) algebra_->upload(Matrix<double>(problem_.n, sketch_.cols()), sketch_);
}

void KrylovBasis::add_to_sketch(const Block& columns) {
  if (sketch_.cols() == 0 || columns.cols() == 0) return;
  Matrix<double> amounts(columns.cols(), sketch_.cols());
  randomize(amounts, problem_.random);
  algebra_->add_combinations(columns, amounts, sketch_, 1);
}

Eigenpairs KrylovBasis::ritz_pairs() const {
  const View<const double> T = T_.row_range(0, size_).col_range(0, size_);
  if (ritz_pairs_cost(problem_, size_) < eigenpairs_cost(size_)) {
    if (std::optional<Eigenpairs> found = algebra_->eigenpairs(T)) return std::move(*found);
  }
  return leading_eigenpairs(problem_.workers, Matrix<double>(T),
                            [](const Vector& values) { return std::ssize(values); });
}

// BEᵀY
Matrix<double> KrylovBasis::residuals(const Eigenpairs& ritz, Index count) const {
  Matrix<double> product(B_.rows(), count);
  multiply(B_, ritz.vectors.row_range(size_ - B_.cols(), B_.cols()).col_range(0, count), product);
  return product;
}

Estimates KrylovBasis::estimates(const Eigenpairs& ritz, Index count) const {
  return {{ritz.values.begin(), ritz.values.begin() + count}, column_norms(residuals(ritz, count))};
}

Cycle KrylovBasis::cycle(const Eigenpairs& ritz) const {
  const View<const double> entries = ritz.vectors.row_range(first_block_.first, first_block_.count);
  return {ritz.values, Matrix<double>(entries), residuals(ritz, size_)};
}

Matrix<double> KrylovBasis::vectors(const Eigenpairs& ritz, Index count) const {
  Block found = algebra_->combinations(V_.col_range(0, size_), ritz.vectors.col_range(0, count));
  if (approximations_.drift > 0)
    algebra_->orthonormalize(found, found.col_range(0, 0), problem_.random);
  return algebra_->download(std::move(found));
}

void KrylovBasis::restart(const Eigenpairs& ritz, Index keep) {
  algebra_->recombine(V_.col_range(0, size_), ritz.vectors.col_range(0, keep));
  T_.fill(0);
  if (is_complete()) {  // nothing lies outside V, so start again from its best vectors
    size_ = 0;
    next_ = keep;
  } else {
    algebra_->copy(V_.col_range(size_, next_), V_.col_range(keep, next_));
    for (Index i = 0; i < keep; ++i) T_(i, i) = ritz.values[i];
    size_ = keep;
  }
  first_block_ = {size_, next_};
  coupled_ = 0;
  clear_sketch();
  add_to_sketch(V_.col_range(0, size_));
}

}  // namespace hebbpca
