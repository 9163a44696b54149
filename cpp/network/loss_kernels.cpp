// The losses of regression, as functions of the residual r = z − y.
#include "network/kernels.hpp"
#include "network/packs.hpp"

namespace hebbpca::network {
namespace {

// Both losses are a multiple of r times their own slope.
template <class T, class Slope>
Misfit misfit(In<T> Z, In<T> Y, const T* weights, View<T> D, double multiple, Slope slope) {
  Pack<T> loss{}, error{};
  for (Index i = 0; i < Z.rows(); ++i) {
    const T weight = weights[i];
    for (Index j = 0; j < Z.cols(); j += lanes<T>) {
      const Pack<T> r = load(Z.row(i) + j) - load(Y.row(i) + j), delta = weight * slope(r);
      store(D.row(i) + j, delta);
      loss += delta * r;
      error += weight * magnitude<T>(r);
    }
  }
  return {multiple * sum_of<T>(loss), sum_of<T>(error) / Z.cols()};
}

}  // namespace

// ½r²
template <Isa isa, class T>
Misfit LossKernels<isa, T>::squared(In<T> Z, In<T> Y, const T* weights, View<T> D) {
  return misfit(Z, Y, weights, D, 0.5, [](Pack<T> r) { return r; });
}

// max(−q·r, (1 − q)·r), which is least at the q-quantile (Koenker and Bassett 1978)
template <Isa isa, class T>
Misfit LossKernels<isa, T>::quantile(In<T> Z, In<T> Y, const T* weights, View<T> D, T level) {
  return misfit(Z, Y, weights, D, 1, [level](Pack<T> r) {
    return r > 0 ? broadcast(1 - level) : r < 0 ? broadcast(-level) : Pack<T>{};
  });
}

template struct LossKernels<this_isa, float>;
template struct LossKernels<this_isa, double>;

}  // namespace hebbpca::network
