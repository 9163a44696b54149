#pragma once

#include "operators/dense_tiles.hpp"
#include "operators/local_operator.hpp"

namespace hebbpca {

// Products with dense rows, which are read where they lie or decoded a tile at a time.
class DenseOperator : public LocalOperator {
 public:
  DenseOperator(const std::shared_ptr<const DenseRows>& rows, RowWeights weights, Frame frame,
                int n_threads)
      : LocalOperator(rows->layout.rows, weights, std::move(frame), n_threads),
        X_(chosen_columns(rows, frame_.decoding)) {}

  Matrix<double> scatter(Precision precision) override;
  Matrix<double> gram(Precision precision) override;
  Matrix<double> combine(In<double> O) override;
  void read(Index first_row, Index first_col, View<double> tile) const override;

  // In dense_products.cpp
  Matrix<double> hebbian(In<double> W, Precision precision) override;
  void project(In<double> W, View<float> O) override;
  void project(In<double> W, View<double> O) override;

 private:
  template <class T>
  class Products;

  Capabilities capabilities_in_memory() const override;

  // The tile of Z at (rows, cols), written to `memory`.
  template <class T>
  View<T> tile_of_z(Range rows, Range cols, T* memory) const;

  std::shared_ptr<const DenseRows> X_;
  bool raw_rows_overflow_ = false;  // a product has shown that they must be framed first
};

}  // namespace hebbpca
