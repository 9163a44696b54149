#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Makes honest the errors of pairs that were found with shortcuts, in the given precision. Those
// that the shortcuts' allowance alone may have failed, or may have flattered, are measured anew.
void check_in_float64(Problem& problem, Solution& found, Precision precision);

}  // namespace hebbpca
