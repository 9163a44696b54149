// The optimisers' steps. Each sums the threads' gradients and moves the weights in one sweep.
#include "network/kernels.hpp"
#include "network/packs.hpp"

namespace hebbpca::network {
namespace {

// w ← w + move(offset, g)
template <class T, class Move>
double sweep(const WeightUpdate<T> update, Move move) {
  Pack<T> squares{};
  for (Index i = 0; i < std::ssize(update.w); i += lanes<T>) {
    const Pack<T> w = load(&update.w[i]);
    Pack<T> sum = update.decay * w;
    for (Index part = 0; part < update.partial_sums.cols(); ++part)
      sum += load(update.partial_sums.col(part) + i);
    store(&update.w[i], w + move(i, update.scale * sum));
    squares += w * w;
  }
  return sum_of<T>(squares);
}

// v ← μv − ηg; w ← w + v, or w + μv − ηg to look ahead (Sutskever et al. 2013)
template <class T, bool looks_ahead>
double sweep_with_momentum(const WeightUpdate<T>& update) {
  return sweep(update, [update](Index i, Pack<T> g) {
    const Pack<T> v = update.momentum * load(update.velocity + i) - update.rate * g;
    store(update.velocity + i, v);
    return looks_ahead ? update.momentum * v - update.rate * g : v;
  });
}

}  // namespace

template <Isa isa, class T>
double OptimizerKernels<isa, T>::momentum(const WeightUpdate<T>& update) {
  return sweep_with_momentum<T, false>(update);
}

template <Isa isa, class T>
double OptimizerKernels<isa, T>::nesterov(const WeightUpdate<T>& update) {
  return sweep_with_momentum<T, true>(update);
}

// m ← β1·m + (1 − β1)g; s ← β2·s + (1 − β2)g²; w ← w − η·m/(√s + ε) (Kingma and Ba 2015)
template <Isa isa, class T>
double OptimizerKernels<isa, T>::adam(const WeightUpdate<T>& update) {
  return sweep(update, [update](Index i, Pack<T> g) {
    const Pack<T> m = update.momentum * load(update.velocity + i) + (1 - update.momentum) * g;
    const Pack<T> s = update.beta_2 * load(update.square + i) + (1 - update.beta_2) * g * g;
    store(update.velocity + i, m);
    store(update.square + i, s);
    return -update.rate * m / (square_root<T>(s) + update.epsilon);
  });
}

template struct OptimizerKernels<this_isa, float>;
template struct OptimizerKernels<this_isa, double>;

}  // namespace hebbpca::network
