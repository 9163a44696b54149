// What each way of solving would cost, in the nominal seconds of `Cost`.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Float32 products, where the operator gains by them and their rounding leaves room for tol.
Precision fastest_precision(const Problem& problem);

// How far from orthogonal Lanczos may let its basis get, where keeping it so is dear.
double allowed_drift(const Problem& problem);

double eigenpairs_cost(Index size, int n_threads = 1);

// The same for Lanczos's projected matrix, which goes to the device if that is faster.
double ritz_pairs_cost(const Problem& problem, Index size);

// The most columns that Lanczos keeps before it restarts.
Index basis_capacity(const Problem& problem, Index k, Index p);

double lanczos_step_cost(const Problem& problem, Index p, Index basis_size, Precision precision);

// The steps still to come, judged from the Ritz values after `steps` of them.
double steps_to_go(const Problem& problem, const Vector& ritz_values, Index k, Index p,
                   Index steps);

struct LanczosPlan {
  Index width;
  double cost;  // if the spectrum decays well
};

LanczosPlan plan_lanczos(const Problem& problem);

struct ExactPlan {
  bool by_gram;  // from ZZᵀ, not ZᵀZ
  Index side;
  Precision precision;
  double cost, bytes;
  bool is_rounded = false;  // from the operator's rounded scatter
};

ExactPlan plan_exact(const Problem& problem);

// Whether k eigenpairs of a matrix in memory come faster from Lanczos than from LAPACK.
inline bool few_of_many(Index k, Index side) {
  return side >= tuning::smallest_side_for_lanczos && side >= tuning::side_per_pair_for_lanczos * k;
}

}  // namespace hebbpca
