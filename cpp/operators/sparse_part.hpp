// One thread's share of a product with sparse rows.
#pragma once

#include "operators/sparse_kernels.hpp"

namespace hebbpca {

// Some rows, and their sums EᵀO and 1ᵀO. Among many parts each meets few of the columns, if those
// are words or the like. It then keeps sums for these alone, so that clearing and adding up the
// sums does not grow with the threads.
class SparsePart {
 public:
  // Adds a block's EᵀO and 1ᵀO to the sums.
  using AddBlock = std::function<void(const CsrBlock&, const SparseSums&)>;

  SparsePart() = default;
  SparsePart(const SparseDecoder& decoder, Range rows, Index n_entries);

  // Replaces the sums with those of a sweep of this width.
  void sum(Index width, const AddBlock& add_block);

  // Adds the sums of some features to `total`, which has a column for each of those.
  void add_to(Range features, View<double> total) const;
  const double* output_sums() const { return sums_.col(n_slots_); }

 private:
  static constexpr Index group = 256;  // of columns, within which a byte can count

  void find_columns_met();
  bool keeps_all_columns() const { return met_within_group_.empty(); }
  Index slot_of(std::size_t j) const { return met_before_group_[j / group] + met_within_group_[j]; }

  const SparseDecoder* decoder_ = nullptr;
  Range rows_{};
  Index n_slots_ = 0;  // the columns that have sums
  // The columns that the rows meet, and how many of those come before each column: in two parts,
  // which take a quarter of the cache that one would. All are empty if every column has sums.
  std::vector<std::int32_t> columns_met_, met_before_group_;
  std::vector<std::uint8_t> met_within_group_;
  Matrix<double> sums_;  // a column for each slot, and one for 1ᵀO
};

}  // namespace hebbpca
