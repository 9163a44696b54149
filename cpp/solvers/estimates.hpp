// How estimates of eigenpairs are judged and recorded.
#pragma once

#include <numeric>

#include "linalg/rayleigh.hpp"

namespace hebbpca {

inline double sum_of(const Vector& values) { return std::reduce(values.begin(), values.end()); }

// Float64 cannot tell an eigenvalue of at most this from 0.
inline double zero_level(double trace) { return 16 * 0x1p-52 * trace; }

// ‖Sv − λv‖ / max(|λ|, zero/tol): relative to λ, as far as float64 can deliver that.
Vector relative_residuals(const Estimates& estimates, double zero, double tol);

struct HistoryEntry {
  Index iteration, passes;
  Vector values, residuals;
};

using History = std::vector<HistoryEntry>;

}  // namespace hebbpca
