// Whole passes over the data: to predict, to evaluate and to train.
#pragma once

#include <cstdint>
#include <optional>

#include "network/loss.hpp"
#include "network/optimizer.hpp"
#include "network/rows.hpp"

namespace hebbpca::network {

template <class T>
struct Examples {
  const Rows<T>& inputs;
  const Rows<T>& targets;
  std::optional<std::span<const T>> weights;  // one for every row of the inputs
  RowList rows;                               // those that take part
};

template <class T>
void predict(const Network<T>& network, const T* parameters, const Rows<T>& inputs, View<T> outputs,
             Workers& workers);

// The mean loss and error.
template <class T>
Misfit evaluate(const Network<T>& network, const T* parameters, const Examples<T>& examples,
                const Loss& loss, Workers& workers);

// One step for each batch, in an order shuffled by `seed` if there is one. Returns the mean of the
// batches' losses (with the penalty) and errors, each taken before its step.
template <class T>
Misfit train_epoch(const Network<T>& network, TrainingState<T> state, const Examples<T>& examples,
                   const Loss& loss, Optimizer& optimizer, Index batch_size,
                   std::optional<std::uint64_t> seed, Workers& workers);

}  // namespace hebbpca::network
