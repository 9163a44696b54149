// The leading eigenpairs that a stream's summary gives, and how far they can be trusted.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Rounding error is worth a warning once it is this share of a wanted eigenvalue.
constexpr double harmful_rounding = 1e-5;

// Below, `zero` is the largest eigenvalue that cannot be told from 0.
struct Findings {
  Vector values{};
  Matrix<double> vectors{};
  double unexplained = 0;  // the trace less the values
  double shortfall = 0;    // no true eigenvalue exceeds its entry of `values` by more
  bool may_miss_components = false;
  std::optional<Index> limiting_column{};  // one whose rounding error hides small variances

  // Sets the values that are rounding error to 0, and stops at the one that passes the share.
  void trim(const Request& request, double zero);

  // Takes `rest` as the unexplained part of the trace, unless it is only rounding error.
  void set_unexplained(double rest, const Request& request, double zero);

  // Sets `limiting_column` to the largest column, if a wanted eigenvalue is near the rounding level
  // and the resolved components leave a column below that level unexplained. Data of low rank have
  // no such column.
  void check_small_columns(const Vector& diagonal, const Request& request, double zero);
};

}  // namespace hebbpca
