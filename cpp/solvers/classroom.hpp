// Training a rule as a course does: on X as given, by normalized or plain steps.
#pragma once

#include "rule.hpp"
#include "solvers/estimates.hpp"

namespace hebbpca {

struct Lesson {
  Index n_steps;
  double rate;
  Step step;
  // Each step takes this many of the next rows, and X is read round and round. With 0, each step
  // takes all of X.
  Index batch_size;
  std::vector<Index> recorded_steps;  // ascending; those after which the weights are kept
};

template <class T>
struct Training {
  // Of XᵀX's eigenvalues: after each step on all of X, or after each recorded step on batches.
  History estimates;
  Matrix<T> weights;  // at the start and after each recorded step, side by side
};

// If it is cut short, the weights stay as they were.
template <class T>
Training<T> train(Rule<T>& rule, In<T> X, const Lesson& lesson);

// ‖Xw‖² / ‖w‖² for each column of weights.
template <class T>
Vector rayleigh_quotients(const Rule<T>& rule, In<T> X);

}  // namespace hebbpca
