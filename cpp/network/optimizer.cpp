#include "network/optimizer.hpp"

#include <cmath>
#include <limits>

#include "platform/denormals.hpp"

namespace hebbpca::network {

template <class T>
double take_step(const Optimizer& optimizer, const Network<T>& network, TrainingState<T> state,
                 In<T> partial_sums, Index batch_size, Range range) {
  const StepKernels<T>& kernels = network.kernels().step;
  auto kernel = optimizer.method == Method::nesterov ? kernels.nesterov : kernels.momentum;
  double rate = optimizer.learning_rate;
  if (optimizer.method == Method::adam) {
    kernel = kernels.adam;
    const double t = optimizer.n_steps + 1;  // both means start at 0, and are biased towards it
    rate *= std::sqrt(1 - std::pow(optimizer.beta_2, t)) / (1 - std::pow(optimizer.momentum, t));
  }
  const T epsilon = std::max<T>(optimizer.epsilon, std::numeric_limits<T>::min());

  [[maybe_unused]] const FlushDenormals flushing;
  double penalty = 0;
  const auto move = [&](Index first, Index end, double alpha) {
    first = std::max(first, range.first);
    end = std::min(end, range.end());
    if (first >= end) return;
    const double squares = kernel({.w = {state.parameters + first, state.parameters + end},
                                   .velocity = state.velocity + first,
                                   .square = state.square + first,
                                   .partial_sums = partial_sums.row_range(first, end - first),
                                   .scale = T{1} / batch_size,
                                   .decay = static_cast<T>(alpha),
                                   .rate = static_cast<T>(rate),
                                   .momentum = static_cast<T>(optimizer.momentum),
                                   .beta_2 = static_cast<T>(optimizer.beta_2),
                                   .epsilon = epsilon});
    if (alpha > 0) penalty += alpha * squares / 2;
  };
  for (Index l = 0; l < network.depth(); ++l) {
    const bool is_dot = network[l].unit == Unit::dot;
    move(network.weights_offset(l), network.bias_offset(l), is_dot ? optimizer.alpha : 0);
    if (network[l].learns_bias) move(network.bias_offset(l), network.weights_offset(l + 1), 0);
  }
  return penalty;
}

template double take_step(const Optimizer&, const Network<float>&, TrainingState<float>, In<float>,
                          Index, Range);
template double take_step(const Optimizer&, const Network<double>&, TrainingState<double>,
                          In<double>, Index, Range);

}  // namespace hebbpca::network
