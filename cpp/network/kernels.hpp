// The vector code of training. Callers choose the instruction set with `with_active_isa`.
//
// A *padded* matrix is row-major, with room after each row to fill its last register. Kernels
// read and write that room. It holds zeros in weights, gradients and deltas.
#pragma once

#include <cstdint>
#include <span>

#include "network/layer.hpp"
#include "platform/isa.hpp"

namespace hebbpca::network {

// C is padded, and so is B if its rows are contiguous.
template <Isa isa, class T>
struct DenseLayerKernels {
  // How many numbers fill a register.
  static Index register_width();

  // C = AB
  static void product(In<T> A, In<T> B, View<T> C);

  // C = start + AB. `start` is padded: C itself, or a bias repeated by a row stride of 0.
  static void affine(In<T> A, In<T> B, In<T> start, View<T> C);

  // Cij = ‖row i of A − column j of B‖
  static void distances(In<T> A, In<T> B, View<T> C);
};

template <class T>
struct SparseRow {
  const T* values;
  const std::int32_t* columns;
  Index count;
};

template <Isa isa, class T>
struct SparseLayerKernels {
  // C = bias + AB
  static void affine(std::span<const SparseRow<T>> A, In<T> B, const T* bias, View<T> C);

  // C += AᵀB
  static void add_transposed(std::span<const SparseRow<T>> A, In<T> B, View<T> C);

  // sum += 1ᵀB
  static void add_rows(In<T> B, T* sum);
};

// All matrices are padded.
template <Isa isa, class T>
struct ActivationKernels {
  // Z ← g(Z)
  static void apply(Activation g, View<T> Z);

  // D ← D ∘ g′
  static void scale_by_slope(Activation g, In<T> outputs, View<T> D);
};

// How far outputs are from their targets, as weighted sums or means over rows. The error is
// absolute for regression, and counts the misses for classes.
struct Misfit {
  double loss = 0, error = 0;
  void operator+=(Misfit other) { *this = {loss + other.loss, error + other.error}; }
};

// Each sums the loss of Z against Y, and writes its derivative to D. All three are padded with 0.
template <Isa isa, class T>
struct LossKernels {
  static Misfit squared(In<T> Z, In<T> Y, const T* weights, View<T> D);
  static Misfit quantile(In<T> Z, In<T> Y, const T* weights, View<T> D, T level);
};

// What moves a run of parameters w, which fills whole registers.
template <class T>
struct WeightUpdate {
  std::span<T> w;
  T* velocity;         // SGD's velocity, or Adam's mean gradient
  T* square;           // Adam's mean squared gradient
  In<T> partial_sums;  // a column for each thread's share of the batch
  T scale, decay;      // g = scale·(Σ partial sums + decay·w)
  T rate, momentum, beta_2, epsilon;
};

// Each returns ‖w‖² before the update.
template <Isa isa, class T>
struct OptimizerKernels {
  static double momentum(const WeightUpdate<T>& update);
  static double nesterov(const WeightUpdate<T>& update);
  static double adam(const WeightUpdate<T>& update);
};

}  // namespace hebbpca::network
