#pragma once

#include "operators/frame.hpp"
#include "operators/interfaces.hpp"
#include "rows/row_weights.hpp"

namespace hebbpca {

// An operator whose rows are in this process's address space, and can be read in any order.
class LocalOperator : public Operator, public Formable, public Factored {
 public:
  LocalOperator(Index n_rows, Index n_features, const Workers& workers)
      : workers_(workers), n_rows_(n_rows), n_features_(n_features) {}

  Index n_rows() const { return n_rows_; }
  Index n_features() const override { return n_features_; }

  Capabilities capabilities() final {
    Capabilities declared = capabilities_in_memory();
    if (n_rows_ >= n_features_) declared.gram.reset();
    declared.cost.read =
        std::max(declared.cost.read, bytes_on_disk_ / tuning::disk_bytes_per_second);
    declared.formable = this;
    declared.factor = this;
    return declared;
  }

  // S = ZᵀZ, in one read of the data.
  virtual Matrix<double> scatter(Precision precision) = 0;

  std::unique_ptr<FormedMatrix> form(Precision precision) override {
    return std::make_unique<StoredScatter>(scatter(precision), workers_,
                                           floating_point_bound(capabilities(), precision));
  }

  // Says that the rows are mapped from a file of this size, which memory cannot hold.
  void expect_disk(double bytes) { bytes_on_disk_ = bytes; }

  // O = ZW, the forward pass. O may have any strides.
  virtual void project(In<double> W, View<float> O) = 0;
  virtual void project(In<double> W, View<double> O) = 0;

  // Copies the tile of Z at (first_row, first_col) into `tile`, whose rows are contiguous.
  virtual void read(Index first_row, Index first_col, View<double> tile) const = 0;

 protected:
  virtual Capabilities capabilities_in_memory() const = 0;

  Workers workers_;
  const Index n_rows_, n_features_;

 private:
  double bytes_on_disk_ = 0;
};

// One whose Z is stored rows with weights, seen in a frame.
class FramedOperator : public LocalOperator {
 protected:
  FramedOperator(Index n_rows, RowWeights weights, Frame frame, const Workers& workers)
      : LocalOperator(n_rows, std::ssize(frame.centre), workers),
        weights_(weights),
        frame_(std::move(frame)) {}

  const RowWeights weights_;
  const Frame frame_;
};

}  // namespace hebbpca
