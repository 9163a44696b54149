#pragma once

#include "operators/local_operator.hpp"
#include "operators/sparse_part.hpp"
#include "operators/sparse_scatter.hpp"

namespace hebbpca {

// Products with sparse rows, which are centred without being filled in. With the decoder's entries
// E and offset δ,  O = EW − 1·δW  and  H = EᵀO − δᵀ·1ᵀO.  The arithmetic is always float64.
class SparseOperator : public FramedOperator {
 public:
  SparseOperator(std::shared_ptr<const SparseRows> rows, Frame frame, const Workers& workers)
      : FramedOperator(rows->X.rows, rows->weights, std::move(frame), workers),
        rows_(std::move(rows)),
        decoder_(*rows_, frame_.decoding, frame_.centre),
        sweeper_(*rows_, frame_.decoding, frame_.centre, !frame_.has_centre_within(1)) {}

  Matrix<double> scatter(Precision precision) override;
  Matrix<double> gram(Precision precision) override;
  void read(Index first_row, Index first_col, View<double> tile) const override;

  // In sparse_products.cpp
  Matrix<double> hebbian(In<double> W, Precision precision) override;
  void project(In<double> W, View<float> O) override;
  void project(In<double> W, View<double> O) override;
  Matrix<double> combine(In<double> O) override;

 private:
  Capabilities capabilities_in_memory() const override;
  SparseWeights interleave(In<double> W, Matrix<double>& memory);
  void sum_over_blocks(const SparsePart::AddBlock& add_block, View<double> H);
  template <class T>
  void project_as(In<double> W, View<T> O);
  template <class T>
  void project_in_one_read(In<double> W, View<T> O, std::vector<Matrix<double>>& memories);

  int summing_parts() const { return rows_->summing_parts(workers_, n_features_); }
  ScatterPlan scatter_plan() const { return plan_scatter(*rows_, frame_.decoding); }
  double tile_flops() const {
    return (n_features_ + tuning::framing_flops) * n_features_ * n_rows_;
  }

  std::shared_ptr<const SparseRows> rows_;
  SparseDecoder decoder_, sweeper_;  // for tiles and the scatter; for the products
  Matrix<double> interleaved_;       // gain ⊙ W, transposed, and then the bias δ(gain ⊙ W)
  std::vector<SparsePart> parts_;    // kept from pass to pass
};

}  // namespace hebbpca
