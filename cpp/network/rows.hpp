// The rows that a network reads, in any order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/kernels.hpp"
#include "platform/workers.hpp"

namespace hebbpca::network {

using RowList = std::span<const Index>;

// Someone else's matrix: dense and row-major, or CSR plus a background row that is added to all.
template <class T>
class Rows {
 public:
  explicit Rows(In<T> dense);
  // Checks the structure. `background` is empty for zeros.
  Rows(std::span<const T> values, std::span<const std::int32_t> columns,
       std::span<const Index> starts, Index n_cols, std::span<const T> background);

  Index n_rows() const { return dense_.rows(); }
  Index n_cols() const { return dense_.cols(); }
  bool is_sparse() const { return !starts_.empty(); }
  double stored_per_row() const;
  In<T> background() const { return In<T>::row_major(background_.data(), 1, background_.size()); }

  void gather(RowList rows, View<T> tile) const;
  void gather_sparse(RowList rows, SparseRow<T>* tile) const;

 private:
  In<T> dense_;  // only the shape, if sparse
  std::span<const T> values_, background_;
  std::span<const std::int32_t> columns_;
  std::span<const Index> starts_;
};

template <class T>
struct Departures {
  Matrix<T> values;
  Matrix<std::int32_t> columns;
  Matrix<Index> starts;
};

// X − background as CSR. One-hot columns stay sparse this way after centring and scaling.
template <class T>
Departures<T> departures(In<T> X, const T* background, Workers& workers);

}  // namespace hebbpca::network
