// The state of block Lanczos with thick restarts (Golub and Underwood 1977; Wu and Simon 2000):
//
//   S V = V T + Q B Eᵀ
//
// V is the orthonormal basis so far, T = VᵀSV, Q is the next block, and E picks V's last block.
#pragma once

#include "solvers/hidden_values.hpp"
#include "solvers/problem.hpp"

namespace hebbpca {

// The ways in which a run may be less exact, and faster. Their errors are added to the residuals.
struct Approximations {
  Precision precision = Precision::float64;
  // The loss of orthogonality that V may have before it is reorthogonalized (Simon 1984)
  double drift = 0;
};

// The first block: the vectors that are given, and then random ones.
struct Start {
  View<const double> given;
  Index width;

  static Start random(Index width) { return {{}, width}; }
  static Start from(In<double> vectors) { return {vectors, vectors.cols()}; }
};

class KrylovBasis {
 public:
  KrylovBasis(Problem& problem, const Start& start, Index capacity, Approximations approximations);

  Index size() const { return size_; }
  bool is_complete() const { return next_ == 0; }  // V spans the whole space
  bool is_full() const { return size_ + next_ > capacity_; }

  void reserve(Index capacity);

  // Moves Q into V, and makes the next Q from one Hebbian product.
  void extend();

  // The best approximations in V: the eigenpairs (θ, y) of T, which stand for (θ, Vy).
  Eigenpairs ritz_pairs() const;

  // ‖SVy − θVy‖ = ‖BEᵀy‖, for the first `count` of them.
  Estimates estimates(const Eigenpairs& ritz, Index count) const;

  // What the test for hidden eigenvalues needs to know of the steps since the last restart.
  Cycle cycle(const Eigenpairs& ritz) const;

  Matrix<double> vectors(const Eigenpairs& ritz, Index count) const;

  // Shrinks V to the first `keep` Ritz vectors.
  void restart(const Eigenpairs& ritz, Index keep);

 private:
  Factors factor(const Block& R, Range recent);
  void orthonormalize_next(const Block& Q);
  Matrix<double> residuals(const Eigenpairs& ritz, Index count) const;
  void clear_sketch();
  void add_to_sketch(const Block& columns);

  Problem& problem_;
  std::unique_ptr<BlockAlgebra> algebra_;
  Approximations approximations_;
  Index capacity_ = 0, size_ = 0, next_;
  Range first_block_;
  Index coupled_ = 0;  // SQ is orthogonal to the columns of V before this one
  Block V_;            // V, and then Q
  Matrix<double> T_, B_;
  // A few random combinations of V's columns, if drift is allowed. Their products with Q estimate
  // VᵀQ at a small part of its cost.
  Block sketch_;
  bool has_drifted_ = false;
};

}  // namespace hebbpca
