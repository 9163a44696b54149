// The optimisers' steps. Each sums the threads' gradients and moves the weights in one sweep.
#include "network/kernels.hpp"
#include "network/packs.hpp"

namespace hebbpca::network {
namespace {

// w ← w + move(offset, g)
template <class T, class Move>
double sweep(const Step<T> step, Move move) {
  Pack<T> squares{};
  for (Index i = 0; i < std::ssize(step.w); i += lanes<T>) {
    const Pack<T> w = load(&step.w[i]);
    Pack<T> sum = step.decay * w;
    for (Index part = 0; part < step.partial_sums.cols(); ++part)
      sum += load(step.partial_sums.col(part) + i);
    store(&step.w[i], w + move(i, step.scale * sum));
    squares += w * w;
  }
  return sum_of<T>(squares);
}

// v ← μv − ηg; w ← w + v, or w + μv − ηg to look ahead (Sutskever et al. 2013)
template <class T, bool looks_ahead>
double momentum(const Step<T>& step) {
  return sweep(step, [step](Index i, Pack<T> g) {
    const Pack<T> v = step.momentum * load(step.velocity + i) - step.rate * g;
    store(step.velocity + i, v);
    return looks_ahead ? step.momentum * v - step.rate * g : v;
  });
}

// m ← β1·m + (1 − β1)g; s ← β2·s + (1 − β2)g²; w ← w − η·m/(√s + ε) (Kingma and Ba 2015)
template <class T>
double adam(const Step<T>& step) {
  return sweep(step, [step](Index i, Pack<T> g) {
    const Pack<T> m = step.momentum * load(step.velocity + i) + (1 - step.momentum) * g;
    const Pack<T> s = step.beta_2 * load(step.square + i) + (1 - step.beta_2) * g * g;
    store(step.velocity + i, m);
    store(step.square + i, s);
    return -step.rate * m / (square_root<T>(s) + step.epsilon);
  });
}

}  // namespace

template <Isa, class T>
StepKernels<T> step_kernels() {
  return {momentum<T, false>, momentum<T, true>, adam<T>};
}

template StepKernels<float> step_kernels<this_isa, float>();
template StepKernels<double> step_kernels<this_isa, double>();

}  // namespace hebbpca::network
