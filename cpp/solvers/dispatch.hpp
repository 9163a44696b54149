#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Runs the solver that is asked for, with its checks. `automatic` is replaced by the one chosen.
Solution run_solver(Problem& problem, Solver& solver);

}  // namespace hebbpca
