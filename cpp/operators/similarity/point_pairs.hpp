// The similarities that a formula gives, between the rows x of one matrix and y of another.
#pragma once

#include <cstdint>

#include "operators/similarity/formula.hpp"
#include "operators/similarity/similarities.hpp"

namespace hebbpca {

// These classes refer to their caller's arrays.
class PointPairs : public Similarities {
 public:
  // The formula, with a(x) for each row and a(y) for each column.
  struct Terms {
    Formula formula;
    std::span<const double> of_rows, of_cols;
  };

  void fill(Range rows, Range cols, View<double> tile) const final;

 protected:
  PointPairs(const Terms& terms, double product_flops);

 private:
  // (x − m)·(y − m)
  virtual void inner_products(Range rows, Range cols, View<double> tile) const = 0;

  // ‖x − y‖², from the differences themselves
  virtual double squared_distance(Index row, Index col) const = 0;

  void recompute_near_pairs(Index row, Range cols, double* exponents) const;

  Terms terms_;
};

class DensePairs : public PointPairs {
 public:
  // Each has contiguous rows.
  struct Points {
    View<const double> given, shifted;  // x, and x − m
  };

  DensePairs(const Terms& terms, Points X, Points Y)
      : PointPairs(terms, 2.0 * X.given.cols()), X_(X), Y_(Y) {}

 private:
  void inner_products(Range rows, Range cols, View<double> tile) const override;
  double squared_distance(Index row, Index col) const override;

  Points X_, Y_;
};

// The rows of a CSR matrix, or the columns of a CSC one. In each, the indices rise.
struct SortedLists {
  std::span<const std::int64_t> starts, indices;
  std::span<const double> values;
};

class SparsePairs : public PointPairs {
 public:
  struct Points {
    SortedLists given, shifted;
  };

  // `Y.shifted` is listed by columns, and the other three by rows.
  SparsePairs(const Terms& terms, Points X, Points Y);

 private:
  void inner_products(Range rows, Range cols, View<double> tile) const override;
  double squared_distance(Index row, Index col) const override;

  Points X_, Y_;
};

}  // namespace hebbpca
