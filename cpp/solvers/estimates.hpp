// What a Hebbian product says about the vectors that it was taken at.
#pragma once

#include <numeric>

#include "linalg/matrix.hpp"

namespace hebbpca {

// Eigenvalues λ of the scatter S = ZᵀZ, and ‖Sv − λv‖ for each unit vector v.
struct Estimates {
  Vector values, errors;
};

inline double sum_of(const Vector& values) { return std::reduce(values.begin(), values.end()); }

// The Rayleigh quotients λ = wᵀh / wᵀw of W's columns, given H = SW.
Estimates rayleigh_estimates(In<double> W, In<double> H);

// Float64 cannot tell an eigenvalue of at most this from 0.
inline double zero_level(double trace) { return 16 * 0x1p-52 * trace; }

// ‖Sv − λv‖ / max(λ, zero/tol): relative to λ, as far as float64 can deliver that.
Vector relative_residuals(const Estimates& estimates, double zero, double tol);

struct HistoryEntry {
  Index iteration, passes;
  Vector values, residuals;
};

using History = std::vector<HistoryEntry>;

}  // namespace hebbpca
