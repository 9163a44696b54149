// What a network minimises. Each loss is summed over a row's outputs.
#pragma once

#include "network/kernels.hpp"

namespace hebbpca::network {

// `logistic` is the cross-entropy of independent yes-or-no outputs. `softmax` is that of one class
// among many, and its target is the class's number. Both take the network's outputs as logits.
enum class LossKind { squared, quantile, logistic, softmax };

struct Loss {
  LossKind kind = LossKind::squared;
  double quantile = 0.5;

  Index n_targets(Index n_outputs) const { return kind == LossKind::softmax ? 1 : n_outputs; }
};

// The weighted loss of outputs Z against targets Y. Writes its derivative to D.
template <class T>
Misfit measure(const Loss& loss, In<T> Z, In<T> Y, const T* weights, View<T> D);

}  // namespace hebbpca::network
