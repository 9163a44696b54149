// Columns in huge units, such as a time in milliseconds beside ordinary measurements.
//
// Rounding blurs every eigenvalue by about 2⁻⁵²·tr S, so such giants can erase all the others.
// But each entry of S is accurate relative to its own two columns. Once the giants' components are
// projected out, the blur is that of the remaining columns alone, and the rest can be solved anew.
#pragma once

#include "solvers/report.hpp"

namespace hebbpca {

// Mends the values that giant columns have blurred in a converged report, or names such a column.
void look_past_giants(Problem& problem, Report& report);

}  // namespace hebbpca
