// What is left of S outside some of its eigenvectors V, as far as its diagonal tells.
// P = I − VVᵀ, and B and T are as in deflation.hpp.
#pragma once

#include "solvers/report.hpp"

namespace hebbpca {

class Remainder {
 public:
  // Outside the first `count` pairs of the report.
  Remainder(Problem& problem, const Report& report, Index count);

  double column_size = 0;  // B
  double trace = 0;        // T, from subtracting the pairs' parts from the diagonal
  double trace_error = 0;  // what that subtraction can have lost
  double resolution = 0;   // the part of T that rounding in the stored values can account for

  // Whether some column varies by less than `level`, and the pairs may not explain that variation.
  bool has_column_below(double level) const { return smallest_spread_ < level; }

  // The column that adds most to B
  Index largest_column() const { return largest_column_; }

 private:
  double smallest_spread_ = std::numeric_limits<double>::infinity();
  Index largest_column_ = 0;
};

}  // namespace hebbpca
