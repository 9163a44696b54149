#pragma once

#include "solvers/planning/cost_model.hpp"

namespace hebbpca {

// Forms the smaller of ZᵀZ and ZZᵀ, and takes its eigenpairs.
Solution solve_exactly(Problem& problem, const ExactPlan& plan);

// The eigenpairs that `request` asks for, of a symmetric matrix that is stored whole.
Solution solve_matrix(Workers& workers, In<double> S, Request request);

}  // namespace hebbpca
