// The way in to the solvers.
#pragma once

#include "solvers/report.hpp"

namespace hebbpca {

Report solve(Operator& data, Solver solver, const Request& request, Workers& workers);

// The same, for a scatter that is stored whole.
Report solve_scatter(In<double> S, const Request& request, Workers& workers);

}  // namespace hebbpca
