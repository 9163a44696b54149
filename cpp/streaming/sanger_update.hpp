#pragma once

#include "linalg/tall.hpp"
#include "operators/local_operator.hpp"

namespace hebbpca {

// Sanger's rule keeps its weights, and for each neuron two sums of squared outputs.
struct Neurons {
  Matrix<double> W;
  Vector energies;  // recent ones, which set the step
  Vector scatters;  // all since it took up its direction, which estimate the eigenvalue
};

// One step for each row of the batch, which follows `rows_before` others.
Neurons sanger_update(Workers& workers, LocalOperator& batch, const Neurons& state,
                      Index rows_before, Random& random);

}  // namespace hebbpca
