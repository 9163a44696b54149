// The state of block Lanczos with thick restarts (Golub and Underwood 1977; Wu and Simon 2000):
//
//   S V = V T + Q B Eᵀ
//
// V is the orthonormal basis so far, T = VᵀSV, Q is the next block, and E picks V's last block.
#pragma once

#include "solvers/hidden_values.hpp"
#include "solvers/problem.hpp"

namespace hebbpca {

// Accuracy that a run may trade for speed. What it trades is added to the reported errors.
struct Shortcuts {
  Precision precision = Precision::float64;
  double drift = 0;  // how far V may be from orthogonal (Simon 1984)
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
  KrylovBasis(Problem& problem, const Start& start, Index capacity, Shortcuts shortcuts);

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

  // What the Ritz pairs say of the block that V began with, at the start or the last restart.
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
  Shortcuts shortcuts_;
  Index capacity_ = 0, size_ = 0, next_;
  Range first_block_;
  Index coupled_ = 0;  // the first column of V that SQ has a part along
  Block V_;            // V, and then Q
  Matrix<double> T_, B_;
  Block sketch_;  // a few random combinations of V's columns, if drift is allowed
  bool has_drifted_ = false;
};

}  // namespace hebbpca
