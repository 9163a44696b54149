// Single-cell counts as they are stored: the cells' totals, the genes' sums, and the chosen genes.
#pragma once

#include <span>

#include "rows/csr_blocks.hpp"

namespace hebbpca {

// The entries of one line.
struct CsrLine {
  const std::int32_t* indices;
  const double* values;
  Index count;
};

inline CsrLine line_of(const CsrBlock& block, Index i) {
  const Index first = block.starts[i];
  return {block.columns + first, block.values + first, block.starts[i + 1] - first};
}

// The lines that one thread has written, with no repeats.
struct Lines {
  std::vector<Index> lengths;
  std::vector<std::int32_t> indices;
  Vector values;
};

struct Choice {
  Vector cell_totals, gene_totals;  // over all the entries. They are finite only if the values are.
  bool has_negative = false;
  std::vector<Lines> parts;
};

// The batch that each cell belongs to. An array "by batch" holds each batch's genes in turn.
struct Batches {
  std::span<const std::int32_t> of_cell;
  Index count = 1;
};

struct GeneSums {
  Matrix<double> sums;  // Σy and Σy², in a column for each gene, by batch
  Vector cell_totals;
  bool has_negative = false;
};

// A compressed matrix, each line of which is a cell (CSR) or a gene (CSC). Its indices are checked
// as they are read.
class CountLines {
 public:
  CountLines(const CsrMatrix& lines, bool by_gene);

  const CsrMatrix& lines() const { return X_; }
  Index n_cells() const { return by_gene_ ? X_.cols : X_.rows; }
  Index n_genes() const { return by_gene_ ? X_.rows : X_.cols; }

  // Takes the nonzeros of each gene whose place is not −1. In a cell's line, that place becomes the
  // index. In a gene's line, the index stays the cell.
  Choice choose(std::span<const std::int32_t> places, Workers& workers) const;

  // The rest are in counts_by_gene.cpp. Each sums a function y of the values x.

  // y = x. If `log_of_base` is not 0, the values are logarithms, and y = expm1(x·log_of_base).
  GeneSums sum_values(Batches batches, double log_of_base, Workers& workers) const;

  // y = x / its cell's total. Lines of cells need no `totals`, since they show their own.
  GeneSums sum_shares(Batches batches, std::span<const double> totals, Workers& workers) const;

  // y = min(x, its gene's ceiling), with the ceilings by batch.
  GeneSums sum_capped(Batches batches, std::span<const double> ceilings, Workers& workers) const;

  // y is the Pearson residual, clipped to ±bound, with the genes' shares by batch. Each entry adds
  // y and y² less what a 0 in its place would, so that the zeros can be summed without a visit.
  GeneSums sum_residuals(Batches batches, std::span<const double> totals,
                         std::span<const double> shares, double theta, double bound,
                         Workers& workers) const;

 private:
  template <class Terms>
  GeneSums sum_genes(Batches batches, Workers& workers, Terms terms) const;
  template <class Body>
  void for_each_entry(Index line, Index count, Body body) const;
  int parts_for(const Workers& workers, Index length_of_sums) const;
  void for_each_block(int part, int n_parts, const BlockVisitor& visit) const;
  static double sum_of(const double* values, Index count);
  static bool any_negative(const CsrBlock& block);

  CsrMatrix X_;
  bool by_gene_;
};

// Calls body(e) for the first `count` entries of a line. Meanwhile it fetches stored entries that
// lie a block further on, so that decoding the next block need not wait for memory.
template <class Body>
void CountLines::for_each_entry(Index line, Index count, Body body) const {
  constexpr Index ahead = 8192, per_fetch = 8;
  const Index first = std::min(X_.starts[line] + ahead, X_.nonzeros() - count);
  const Index index_size = X_.columns.wide ? 8 : 4, value_size = X_.values.col_stride;
  const auto* const indices = static_cast<const std::byte*>(X_.columns.data) + first * index_size;
  const std::byte* const values = X_.values.data + first * value_size;
  Index e = 0;
  for (; e + per_fetch <= count; e += per_fetch) {
    __builtin_prefetch(indices + e * index_size, 0, 2);
    __builtin_prefetch(values + e * value_size, 0, 2);
#pragma GCC unroll 8
    for (Index k = 0; k < per_fetch; ++k) body(e + k);
  }
  for (; e < count; ++e) body(e);
}

// These change the values of a CSR matrix of cells. They are in counts_normalized.cpp.

// x ← x / divisors[cell], and then log(1 + x) if asked.
template <class T>
void normalize_counts(const CsrMatrix& cells, T* values, std::span<const double> divisors,
                      bool takes_log, Workers& workers);

// x ← x / √(μ + μ²/θ), where μ = totals[cell] · shares[gene]; or 0 where μ is 0.
template <class T>
void divide_by_deviations(const CsrMatrix& cells, T* values, std::span<const double> totals,
                          std::span<const double> shares, double theta, Workers& workers);

}  // namespace hebbpca
