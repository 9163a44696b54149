// The rows that a network reads, in any order.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "network/kernels.hpp"
#include "platform/workers.hpp"

namespace hebbpca::network {

using RowList = std::span<const Index>;

// Someone else's CSR matrix, and perhaps a background row that is added to each of its rows.
template <class T>
class CsrRows {
 public:
  // Checks the structure.
  CsrRows(std::span<const T> values, std::span<const std::int32_t> columns,
          std::span<const Index> starts, Index n_cols, std::optional<In<T>> background);

  Index rows() const { return std::ssize(starts_) - 1; }
  Index cols() const { return n_cols_; }
  Index nonzeros() const { return starts_.back(); }
  const std::optional<In<T>>& background() const { return background_; }

  void gather(RowList rows, View<T> tile) const;

  // Where those rows' entries lie. The background is left out.
  void gather_entries(RowList rows, SparseRow<T>* tile) const;

 private:
  std::span<const T> values_;
  std::span<const std::int32_t> columns_;
  std::span<const Index> starts_;
  Index n_cols_;
  std::optional<In<T>> background_;
};

// Someone else's matrix: dense and row-major, or CSR.
template <class T>
class Rows {
 public:
  explicit Rows(In<T> dense);
  explicit Rows(const CsrRows<T>& csr) : stored_(csr), n_rows_(csr.rows()), n_cols_(csr.cols()) {}

  Index n_rows() const { return n_rows_; }
  Index n_cols() const { return n_cols_; }
  double stored_per_row() const;

  bool is_sparse() const { return std::holds_alternative<CsrRows<T>>(stored_); }
  const CsrRows<T>& csr() const { return std::get<CsrRows<T>>(stored_); }

  // Copies those rows into a dense tile.
  void gather(RowList rows, View<T> tile) const;

 private:
  std::variant<In<T>, CsrRows<T>> stored_;
  Index n_rows_, n_cols_;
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
