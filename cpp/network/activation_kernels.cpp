// The activations and their slopes. A NaN stays a NaN, so that divergence is seen.
#include "network/kernels.hpp"
#include "network/packs.hpp"
#include "platform/exponential.hpp"

namespace hebbpca::network {
namespace {

template <class T>
inline Pack<T> logistic(Pack<T> z) {
  const auto [power, excess] = exponential<T>(-magnitude<T>(z));
  const Pack<T> e = power * excess + power;
  return (z < 0 ? e : broadcast(T{1})) / (1 + e);
}

// tanh |z| = −m/(2 + m), with m = exp(−2|z|) − 1
template <class T>
inline Pack<T> hyperbolic_tangent(Pack<T> z) {
  const auto [power, excess] = exponential<T>(-2 * magnitude<T>(z));
  const Pack<T> m = power * excess + (power - 1);
  return (z < 0 ? m : -m) / (2 + m);
}

// A unit that just reaches its threshold fires.
template <class T>
inline Pack<T> sign(Pack<T> z) {
  return z >= 0 ? broadcast(T{1}) : z < 0 ? broadcast(T{-1}) : z;
}

// out ← f(in, out)
template <class T, class Function>
void map(In<T> in, View<T> out, Function f) {
  for (Index i = 0; i < out.rows(); ++i)
    for (Index j = 0; j < out.cols(); j += lanes<T>)
      store(out.row(i) + j, f(load(in.row(i) + j), load(out.row(i) + j)));
}

}  // namespace

template <Isa isa, class T>
void ActivationKernels<isa, T>::apply(Activation g, View<T> Z) {
  using P = Pack<T>;
  switch (g) {
    case Activation::identity:
      return;
    case Activation::logistic:
      return map(Z, Z, [](P z, P) { return logistic<T>(z); });
    case Activation::tanh:
      return map(Z, Z, [](P z, P) { return hyperbolic_tangent<T>(z); });
    case Activation::relu:
      return map(Z, Z, [](P z, P) { return z < 0 ? P{} : z; });
    case Activation::sign:
      return map(Z, Z, [](P z, P) { return sign<T>(z); });
  }
}

// Each slope is a function of the unit's output a.
template <Isa isa, class T>
void ActivationKernels<isa, T>::scale_by_slope(Activation g, In<T> outputs, View<T> D) {
  using P = Pack<T>;
  switch (g) {
    case Activation::identity:
      return;
    case Activation::logistic:
      return map(outputs, D, [](P a, P d) { return d * a * (1 - a); });
    case Activation::tanh:
      return map(outputs, D, [](P a, P d) { return d * (1 - a * a); });
    case Activation::relu:
      return map(outputs, D, [](P a, P d) { return a > 0 ? d : P{}; });
    case Activation::sign:
      return map(outputs, D, [](P, P) { return P{}; });
  }
}

template struct ActivationKernels<this_isa, float>;
template struct ActivationKernels<this_isa, double>;

}  // namespace hebbpca::network
