#pragma once

#include "operators/local_operator.hpp"
#include "rows/stored_array.hpp"

namespace hebbpca {

// The rows of an array, read where they lie or converted a tile at a time.
class DenseSource : public LocalSource {
 public:
  DenseSource(const StoredArray& X, const double* weights, int n_threads)
      : LocalSource(X.rows, X.cols, weights, n_threads), X_(X) {}

  Cost cost() const override;
  double gram_cost() const override;
  Moments moments() override;
  Matrix<double> scatter(const Frame& frame, Precision precision) override;
  Matrix<double> gram(const Frame& frame, Precision precision) override;
  Matrix<double> combine(const Frame& frame, In<double> O) override;
  void read(const Frame& frame, Index first_row, Index first_col, View<double> tile) const override;

  // In dense_products.cpp
  Matrix<double> hebbian(const Frame& frame, In<double> W, Precision precision) override;
  void project(const Frame& frame, In<double> W, View<float> O) override;
  void project(const Frame& frame, In<double> W, View<double> O) override;

 private:
  template <class T>
  class Products;

  template <class Raw>
  Moments moments_of(Range rows) const;
  template <class T>
  void read_as(const Frame& frame, Index first_row, Index first_col, View<T> tile) const;
  template <class T>
  Matrix<double> gram_as(const Frame& frame, bool of_rows);

  bool is_column_major() const { return std::abs(X_.row_stride) < std::abs(X_.col_stride); }
  Index strip_rows(Index width) const;

  StoredArray X_;
};

}  // namespace hebbpca
