#pragma once

#include "linalg/tall.hpp"

namespace hebbpca {

// Gives each of V's unit columns the sign that aligns it with the earlier vector of the same index,
// or else with the one that it swapped order with. If neither matches, its largest entry is made
// positive.
void align_signs(Workers& workers, In<double> earlier, View<double> V);

}  // namespace hebbpca
