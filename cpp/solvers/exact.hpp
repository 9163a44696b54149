// The exact solver: form the smaller of ZᵀZ and ZZᵀ as a matrix, and take its eigenpairs.
#pragma once

#include "solvers/planning/cost_model.hpp"

namespace hebbpca {

// If the plan's arithmetic cannot be refined to the tolerance, the matrix is formed again in
// float64.
Solution solve_exactly(Problem& problem, const ExactPlan& plan);

// The eigenpairs that `outer` asks for, and `guards` more, of a formed matrix, to this tolerance.
// Their errors do not include that of forming the matrix.
Solution solve_matrix(const Problem& outer, FormedMatrix& matrix, double tol, Index guards = 0);

}  // namespace hebbpca
