// Training a rule by hand: on X as given, by normalized steps.
#pragma once

#include "rule.hpp"
#include "solvers/estimates.hpp"

namespace hebbpca {

// The estimates after each step, of XᵀX's eigenvalues. If it is cut short, the weights stay put.
template <class T>
History train(Rule<T>& rule, In<T> X, Index n_steps, double rate);

// ‖Xw‖² / ‖w‖² for each column of weights.
template <class T>
Vector rayleigh_quotients(const Rule<T>& rule, In<T> X);

}  // namespace hebbpca
