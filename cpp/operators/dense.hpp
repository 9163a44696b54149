#pragma once

#include <variant>

#include "operators/dense_tiles.hpp"
#include "operators/local_operator.hpp"

namespace hebbpca {

// Products with dense rows, which are read where they lie or decoded a tile at a time.
class DenseOperator : public FramedOperator {
 public:
  DenseOperator(const std::shared_ptr<const DenseRows>& rows, RowWeights weights, Frame frame,
                const Workers& workers)
      : FramedOperator(rows->layout.rows, weights, std::move(frame), workers),
        X_(chosen_columns(rows, frame_.decoding)) {}

  Matrix<double> scatter(Precision precision) override;
  Matrix<double> gram(Precision precision) override;
  Matrix<double> combine(In<double> O) override;
  void read(Index first_row, Index first_col, View<double> tile) const override;

  // In rounded_scatter.cpp
  std::unique_ptr<FormedMatrix> form(Precision precision) override;

  // In dense_products.cpp
  Matrix<double> hebbian(In<double> W, Precision precision) override;
  void project(In<double> W, View<float> O) override;
  void project(In<double> W, View<double> O) override;

 private:
  template <class T>
  class Products;

  Capabilities capabilities_in_memory() const override;

  // Whether a product of p columns reads column-major data where they lie, twice, and not turned.
  bool reads_by_columns(Index p) const {
    return X_->layout.offers_columns && thin_kernels_suit(n_rows_, p) &&
           n_rows_ >= tuning::shortest_column_run && !frame_.decoding.changes_values();
  }

  // Whether the scatter comes exactly from 16-bit integers: see rounded_scatter.cpp.
  bool multiplies_bytes() const {
    return X_->layout.holds_bytes && active_isa_multiplies_pairs() && !weights_.are_given() &&
           !frame_.decoding.changes_values() && n_rows_ >= tuning::fewest_rows_for_integers;
  }
  Matrix<double> scatter_of_bytes();

  // Turning float64 columns into float32 rows would cost more than it saves.
  bool gains_from_float32(Index p) const { return X_->layout.fits_float32 || !reads_by_columns(p); }

  // The tile of Z at (rows, cols), written to `memory`.
  template <class T>
  View<T> tile_of_z(Range rows, Range cols, T* memory) const;

  std::shared_ptr<const DenseRows> X_;
  // Of the parts of the latest Hebbian product
  std::variant<std::vector<Matrix<float>>, std::vector<Matrix<double>>> sums_;
  bool raw_rows_overflow_ = false;  // a product has shown that they must be framed first
};

}  // namespace hebbpca
