#pragma once

#include "linalg/tall.hpp"

namespace hebbpca {

// Gives each of V's unit columns the sign of its earlier self; else of the one that it traded
// places with; else that which makes its largest entry positive.
void align_signs(Workers& workers, In<double> earlier, View<double> V);

}  // namespace hebbpca
