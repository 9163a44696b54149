// How a gradient moves the weights.
#pragma once

#include "network/network.hpp"
#include "platform/workers.hpp"

namespace hebbpca::network {

enum class Method { momentum, nesterov, adam };

struct Optimizer {
  Method method = Method::adam;
  double learning_rate = 0;
  double momentum = 0;  // β1, for Adam
  double beta_2 = 0, epsilon = 0;
  double alpha = 0;   // a batch's summed loss gains ½α‖W‖², over the dot units' weights
  Index n_steps = 0;  // taken so far
};

// Three arrays in the network's layout.
template <class T>
struct TrainingState {
  T *parameters, *velocity, *square;
};

// Moves a range of the parameters, given the sums over `batch_size` rows of their gradients.
// Returns the range's share of ½α‖W‖² before the move.
template <class T>
double take_step(const Optimizer& optimizer, const Network<T>& network, TrainingState<T> state,
                 In<T> partial_sums, Index batch_size, Range range);

}  // namespace hebbpca::network
