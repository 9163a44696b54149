// The one path from a CSR matrix to blocks of decoded entries.
#pragma once

#include "rows/csr_blocks.hpp"
#include "rows/decoding.hpp"
#include "rows/row_weights.hpp"

namespace hebbpca {

// A checked CSR matrix with its rows' weights, and how full each column is.
class SparseRows {
 public:
  SparseRows(const CsrMatrix& matrix, RowWeights row_weights, Workers& workers);

  // The share of the rows, by weight, that have an entry in stored column j.
  double density(Index j) const { return densities_[j]; }
  bool is_full(Index j) const { return densities_[j] > 0.5; }

  double pairs() const { return pairs_; }  // Σ (entries in a row)²

  // The work of a pass, in entries.
  double entries() const { return X.nonzeros() + 1.0 * csr_row_overhead * X.rows; }

  // Each part clears and adds up sums of its own, `width` long, so there are no more parts than
  // the entries pay for. Time and memory then follow the nonzeros at any number of threads.
  int summing_parts(const Workers& workers, Index width) const {
    return workers.parts_for(32 * entries(), static_cast<Index>(entries() / width));
  }

  const CsrMatrix X;
  const RowWeights weights;

 private:
  Vector densities_;
  double pairs_ = 0;
};

// Decoded values, as a sparse matrix plus one row: value − centre = entry − offset.
//
// A full column gets an entry in every row, value − centre, and its offset is 0. In any other
// column, entries are measured from the value of a stored 0. At least half of the rows hold that
// value, so the offset is within a deviation of 0, and can be subtracted after a product.
class SparseDecoder {
 public:
  // `rows` and `decoding` must outlive the decoder. A caller that can subtract any offset after its
  // product may have no column count as full, which spares rewriting the blocks.
  SparseDecoder(const SparseRows& rows, const Decoding& decoding, Vector centre,
                bool has_full_columns = true);

  void for_each_block(Range rows, const BlockVisitor& visit) const;

  Index width() const { return std::ssize(offset_); }
  const Vector& offset() const { return offset_; }
  const Vector& origin() const { return origin_; }  // value = origin + entry

  // A row's first entries are those of the full columns, in this order.
  const std::vector<std::int32_t>& full_columns() const { return full_columns_; }

 private:
  class Rewriter;

  const SparseRows& rows_;
  const Decoding& decoding_;
  Vector origin_, offset_;
  std::vector<std::int32_t> chosen_as_;  // of each stored column, or −1; empty if all are chosen
  std::vector<std::int32_t> full_columns_;
  std::vector<std::int32_t> slot_of_;  // each chosen column's place in full_columns_, or −1
};

}  // namespace hebbpca
