// The scatter of sparse rows, at a cost that follows their entries.
#pragma once

#include "rows/sparse_rows.hpp"

namespace hebbpca {

// The common columns are multiplied densely, which is about 20 times as fast for each product.
struct ScatterPlan {
  std::vector<std::int32_t> common;  // among the chosen columns, the commonest first
  double flops = 0;
};

ScatterPlan plan_scatter(const SparseRows& rows, const Decoding& decoding);

// ZᵀZ, for Z = diag(√w) (the decoder's entries − its offset) diag(gain).
Matrix<double> sparse_scatter(const SparseRows& rows, const SparseDecoder& decoder,
                              const Vector& gain, const ScatterPlan& plan, Workers& workers);

}  // namespace hebbpca
