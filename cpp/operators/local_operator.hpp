#pragma once

#include <cmath>

#include "operators/moments.hpp"
#include "operators/operator.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

// A source whose rows are in this process's address space, and can be read in any order.
class LocalSource : public Source {
 public:
  // `weights` has one entry a row, or is null for all ones.
  LocalSource(Index n_rows, Index n_features, const double* weights, int n_threads)
      : workers_(n_threads), n_rows_(n_rows), n_features_(n_features), weights_(weights) {}

  Index n_rows() const { return n_rows_; }
  Index n_features() const override { return n_features_; }

  virtual Moments moments() = 0;

  // O = ZW, the forward pass. O may have any strides.
  virtual void project(const Frame& frame, In<double> W, View<float> O) = 0;
  virtual void project(const Frame& frame, In<double> W, View<double> O) = 0;

  // ZᵀO
  virtual Matrix<double> combine(const Frame& frame, In<double> O) = 0;

  // ZZᵀ, and the seconds of float64 arithmetic that it takes.
  virtual Matrix<double> gram(const Frame& frame, Precision precision) = 0;
  virtual double gram_cost() const = 0;

  // Copies the tile of Z at (first_row, first_col) into `tile`, whose rows are contiguous.
  virtual void read(const Frame& frame, Index first_row, Index first_col,
                    View<double> tile) const = 0;

 protected:
  double weight(Index row) const { return weights_ == nullptr ? 1 : weights_[row]; }
  double root_weight(Index row) const { return weights_ == nullptr ? 1 : std::sqrt(weights_[row]); }

  Index heaviest_row(Range rows) const {
    if (weights_ == nullptr) return rows.first;
    return std::max_element(weights_ + rows.first, weights_ + rows.end()) - weights_;
  }

  Workers workers_;
  Index n_rows_, n_features_;
  const double* weights_;
};

}  // namespace hebbpca
