#pragma once

#include "operators/local_operator.hpp"
#include "rows/csr.hpp"

namespace hebbpca {

// The rows of a CSR matrix, centred without filling it in. Columns that are more than half full
// are centred entry by entry. The rest have |μ| ≤ σ, so their centre δ can wait until after the
// products: O = XW − 1·δW and H = XᵀO − δᵀ·1ᵀO. The arithmetic is always float64.
class SparseSource : public LocalSource {
 public:
  // Checks X's structure.
  SparseSource(const CsrMatrix& X, const double* weights, int n_threads);

  Cost cost() const override;
  double gram_cost() const override;
  Moments moments() override;
  Matrix<double> scatter(const Frame& frame, Precision precision) override;
  Matrix<double> gram(const Frame& frame, Precision precision) override;
  void read(const Frame& frame, Index first_row, Index first_col, View<double> tile) const override;

  // In sparse_products.cpp
  Matrix<double> hebbian(const Frame& frame, In<double> W, Precision precision) override;
  void project(const Frame& frame, In<double> W, View<float> O) override;
  void project(const Frame& frame, In<double> W, View<double> O) override;
  Matrix<double> combine(const Frame& frame, In<double> O) override;

 private:
  Moments moments_about(const Vector& shift);
  Vector interleave(const Frame& frame, In<double> W);
  template <class T>
  void project_as(const Frame& frame, In<double> W, View<T> O);
  void sweep_back(const Frame& frame, const double* bias, In<double> O, View<double> H);

  // δ: the part of column j's centre that blocks have not had subtracted.
  double offset(const Vector& centre, Index j) const {
    return full_.slot_of[j] < 0 ? centre[j] : 0;
  }
  double entries() const { return X_.nonzeros() + 4.0 * n_rows_; }
  double pair_flops() const { return 40 * pairs_; }
  double tile_flops() const { return (n_features_ + 32.0) * n_features_ * n_rows_; }

  // Each part clears and adds up sums of its own, n long, so there are no more parts than the
  // entries pay for. Time and memory then follow the nonzeros at any number of threads.
  int summing_parts() const {
    return workers_.parts_for(32 * entries(), static_cast<Index>(entries() / n_features_));
  }

  CsrMatrix X_;
  FullColumns full_;
  double pairs_ = 0;                  // Σ (entries in a row)²
  Matrix<double> interleaved_;        // gain ⊙ W, transposed
  std::vector<Matrix<double>> sums_;  // each part's Hᵀ, kept zeroed between passes
};

}  // namespace hebbpca
