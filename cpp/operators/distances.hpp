// How far each row lies from a model's components, and along them.
#pragma once

#include <span>

#include "operators/local_operator.hpp"

namespace hebbpca {

// For each row z of the operator's Z, with o = zV: ‖(z − oVᵀ) ⊙ outside‖² + ‖o ⊙ inside‖².
// The difference is taken before it is squared, so a row near the components keeps its digits.
Vector squared_distances(const LocalOperator& data, In<double> V, std::span<const double> outside,
                         std::span<const double> inside, Workers& workers);

}  // namespace hebbpca
