#pragma once

#include <limits>

#include "bindings/arrays.hpp"
#include "solvers/estimates.hpp"

namespace hebbpca::bindings {

// (iterations, passes, values, residuals), with k columns. NaN marks what was not yet estimated.
inline py::tuple history_arrays(const History& history, Index k) {
  std::vector<Index> iterations, passes;
  Matrix<double> values(k, std::ssize(history)), residuals(k, std::ssize(history));
  values.fill(std::numeric_limits<double>::quiet_NaN());
  residuals.fill(std::numeric_limits<double>::quiet_NaN());
  for (const HistoryEntry& entry : history) {
    const Index known = std::min(k, std::ssize(entry.values));
    std::copy_n(entry.values.begin(), known, values.col(std::ssize(passes)));
    std::copy_n(entry.residuals.begin(), known, residuals.col(std::ssize(passes)));
    iterations.push_back(entry.iteration);
    passes.push_back(entry.passes);
  }
  return py::make_tuple(to_numpy(iterations), to_numpy(passes),
                        to_numpy(std::move(values)).attr("T"),
                        to_numpy(std::move(residuals)).attr("T"));
}

}  // namespace hebbpca::bindings
