#include "network/optimizer.hpp"

#include <cmath>
#include <limits>

#include "platform/denormals.hpp"

namespace hebbpca::network {
namespace {

template <class T>
double apply_update(Method method, const WeightUpdate<T>& update) {
  return with_active_isa([&](auto isa) {
    using Kernels = OptimizerKernels<isa.value, T>;
    if (method == Method::adam) return Kernels::adam(update);
    return method == Method::nesterov ? Kernels::nesterov(update) : Kernels::momentum(update);
  });
}

}  // namespace

template <class T>
double take_step(const Optimizer& optimizer, const Network<T>& network, TrainingState<T> state,
                 In<T> partial_sums, Index batch_size, Range range) {
  double rate = optimizer.learning_rate;
  if (optimizer.method == Method::adam) {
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
    const WeightUpdate<T> update{.w = {state.parameters + first, state.parameters + end},
                                 .velocity = state.velocity + first,
                                 .square = state.square + first,
                                 .partial_sums = partial_sums.row_range(first, end - first),
                                 .scale = T{1} / batch_size,
                                 .decay = static_cast<T>(alpha),
                                 .rate = static_cast<T>(rate),
                                 .momentum = static_cast<T>(optimizer.momentum),
                                 .beta_2 = static_cast<T>(optimizer.beta_2),
                                 .epsilon = epsilon};
    const double squares = apply_update(optimizer.method, update);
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
