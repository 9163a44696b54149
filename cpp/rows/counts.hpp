// Single-cell counts as they are stored: the cells' totals, the genes' sums, and the chosen genes.
#pragma once

#include <span>

#include "rows/csr_blocks.hpp"

namespace hebbpca {

// The entries that one thread chose from its lines, with no zeros and no repeats.
struct ChosenEntries {
  std::vector<Index> lengths;  // of each line
  std::vector<std::int32_t> indices;
  Vector values;
};

struct Choice {
  Vector totals;  // of each cell, over all the genes. They are finite only if the values are.
  bool has_negative = false;
  std::vector<ChosenEntries> parts;
};

// A compressed matrix, each line of which is a cell (CSR) or a gene (CSC). Its indices are checked
// as they are read.
class CountLines {
 public:
  CountLines(const CsrMatrix& lines, bool by_gene);

  Index n_cells() const { return by_gene_ ? X_.cols : X_.rows; }
  Index n_genes() const { return by_gene_ ? X_.rows : X_.cols; }

  // Takes the entries of each gene whose place is not −1. In a cell's line, that place becomes the
  // index. In a gene's line, the index stays the cell.
  Choice choose(std::span<const std::int32_t> places, Workers& workers) const;

  // Σy and Σy² as a column for each gene, where y = x / divisors[cell]. If `log_of_base` is not 0,
  // the values are logarithms to undo: y = exp(x · log_of_base) − 1.
  Matrix<double> sum_genes(std::span<const double> divisors, double log_of_base,
                           Workers& workers) const;

 private:
  int parts_for(const Workers& workers) const;
  void for_each_block(int part, int n_parts, const BlockVisitor& visit) const;

  CsrMatrix X_;
  bool by_gene_;
};

// x ← x / divisors[cell], and then log(1 + x) if asked, in the values of a CSR matrix of cells.
template <class T>
void normalize_counts(const CsrMatrix& cells, T* values, std::span<const double> divisors,
                      bool takes_log, Workers& workers);

}  // namespace hebbpca
