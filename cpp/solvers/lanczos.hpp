// Block Lanczos: keep every Hebbian product, and take the best combination of them all.
#pragma once

#include <limits>
#include <optional>

#include "solvers/krylov_basis.hpp"

namespace hebbpca {

// Reasons for a run to end before it has converged.
struct Limits {
  // It gives up, with no result, once it expects to need more seconds than this beyond those spent.
  double budget = std::numeric_limits<double>::infinity();
  // It ends, with values but no vectors, once no eigenvalue can be above this.
  std::optional<double> ceiling{};
};

// From a random start, the iteration goes on until a missed eigenvalue is improbable, and it widens
// the block if eigenvalues repeat. With approximations, it stops once their error is most of what
// is left of the residuals.
std::optional<Solution> block_lanczos(Problem& problem, const Start& start,
                                      Approximations approximations = {},
                                      const Limits& limits = {});

}  // namespace hebbpca
