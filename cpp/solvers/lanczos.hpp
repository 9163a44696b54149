// Block Lanczos: keep every Hebbian product, and take the best combination of them all.
#pragma once

#include <limits>
#include <optional>

#include "solvers/krylov_basis.hpp"

namespace hebbpca {

// From a random start, it goes on until a missed eigenvalue is improbable.
// It widens the block if eigenvalues repeat. With shortcuts it
// stops where they hide further progress. It gives up, with nothing, once it expects to
// need more than `budget` seconds beyond those spent.
std::optional<Solution> block_lanczos(Problem& problem, const Start& start, Shortcuts shortcuts,
                                      double budget = std::numeric_limits<double>::infinity());

}  // namespace hebbpca
