#pragma once

#include "solvers/planning/cost_model.hpp"

namespace hebbpca {

// Forms the smaller of ZᵀZ and ZZᵀ, and takes its eigenpairs.
Solution solve_exactly(Problem& problem, const ExactPlan& plan);

// The eigenpairs that `outer` asks for, to this tolerance, of a symmetric matrix that is stored
// whole.
Solution solve_matrix(const Problem& outer, In<double> S, double tol);

}  // namespace hebbpca
