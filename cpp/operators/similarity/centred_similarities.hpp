// The operator of kernel PCA: W ↦ JKJW / unit, for a symmetric K and J = I − 11ᵀ/N.
//
// Only the lower triangle of K is computed, and each tile serves for its mirror image too. The
// tiles are either kept from the first pass, or computed again in each one.
#pragma once

#include <atomic>

#include "operators/interfaces.hpp"
#include "operators/similarity/similarities.hpp"
#include "operators/similarity/tile_products.hpp"

namespace hebbpca {

class CentredSimilarities : public Operator, private Formable {
 public:
  // K must outlive it. The tiles are kept if they fit in `memory` bytes.
  CentredSimilarities(const Similarities& K, double memory, const Workers& workers);

  Index n_features() const override { return K_.n_rows; }
  Capabilities capabilities() override;
  Matrix<double> hebbian(In<double> W, Precision precision) override;

  // KW and K themselves
  Matrix<double> uncentred_times(In<double> W);
  Matrix<double> uncentred_matrix();

  // It is 1.5 halfway through the second pass. Any thread may ask.
  double passes_made() const { return static_cast<double>(rounds_done_) / n_bands_; }

  double unit = 1;

 private:
  using Visitor = std::function<void(const SymmetricTile&)>;

  std::unique_ptr<FormedMatrix> form(Precision precision) override;

  // One pass. Tiles that are visited at the same time share no row of K and no column.
  void for_each_tile(const Visitor& visit);
  void visit_block(Index row_band, Index col_band, const Visitor& visit);
  Range band(Index index) const;

  const Similarities& K_;
  Workers workers_;
  Index n_bands_, band_size_, row_stride_;
  Matrix<double> kept_;  // a column for each block of the lower triangle, or none
  bool are_tiles_ready_ = false;
  std::atomic<Index> rounds_done_ = 0;
};

}  // namespace hebbpca
