// What each way of solving would cost, in the nominal seconds of `Cost`.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Float32 for Lanczos, if the operator gains by it and its rounding leaves room for tol.
Precision fastest_precision(const Problem& problem);

// How far from orthogonal Lanczos may let its basis get. It is 0 unless reorthogonalizing is
// costly.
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
  Precision precision;
  double cost, bytes;  // with the refinement
};

ExactPlan plan_exact(const Problem& problem);

// The tolerance to solve a matrix to: about as accurately as this precision has formed it.
double matrix_tol(const Problem& problem, Precision precision);

// Whether refining pairs with this relative error costs less than forming the matrix in float64.
bool is_worth_refining(const Problem& problem, double error);

// The arithmetic in which refinement should next measure these pairs.
Precision measuring_precision(const Problem& problem, const Estimates& estimates);

// Whether k eigenpairs of a matrix in memory come faster from Lanczos than from the whole spectrum.
inline bool few_of_many(Index k, Index side) {
  return side >= tuning::smallest_side_for_lanczos && side >= tuning::side_per_pair_for_lanczos * k;
}

}  // namespace hebbpca
