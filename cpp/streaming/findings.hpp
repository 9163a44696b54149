// From what a stream remembers to the leading eigenpairs of its scatter, and how far they hold.
#pragma once

#include "solvers/problem.hpp"
#include "streaming/sanger_update.hpp"

namespace hebbpca {

struct Findings {
  Vector values{};
  Matrix<double> vectors{};
  double unexplained = 0;  // the trace less the values
  double shortfall = 0;    // no true eigenvalue exceeds its entry of `values` by more
  bool may_miss_components = false;
  std::optional<Index> blurring_column{};  // one whose rounding hides small variances
};

// Of the request, these read the count, share, trace, diagonal, rank, memory and seed.

Findings scatter_findings(In<double> S, Request request, Workers& workers);

// `discarded` is the sum of what each of the factor's truncations discarded.
Findings factor_findings(Workers& workers, In<double> F, Index width, double discarded,
                         const Request& request);

Findings neuron_findings(In<double> W, const Vector& scatters, const Request& request);

}  // namespace hebbpca
