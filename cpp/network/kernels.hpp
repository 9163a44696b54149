// The vector code of training, as tables of functions: a table for each instruction set.
//
// A *padded* matrix is row-major, with room after each row to fill its last register. Kernels
// read and write that room. It holds zeros in weights, gradients and deltas.
#pragma once

#include <cstdint>
#include <span>

#include "network/layer.hpp"
#include "platform/isa.hpp"

namespace hebbpca::network {

template <class T>
struct SparseRow {
  const T* values;
  const std::int32_t* columns;
  Index count;
};

// C is padded, and so is B if its rows are contiguous. `start` is a padded matrix (C itself, to
// accumulate), one row repeated by a row stride of 0 (a bias), or empty for zeros.
template <class T>
struct ProductKernels {
  Index lanes;
  void (*affine)(In<T> A, In<T> B, In<T> start, View<T> C);  // C = start + AB
  void (*distances)(In<T> A, In<T> B, View<T> C);            // Cij = ‖row i of A − column j of B‖
};

template <class T>
struct SparseKernels {
  using Rows = std::span<const SparseRow<T>>;
  void (*affine)(Rows A, In<T> B, const T* bias, View<T> C);  // C = bias + AB
  void (*add_transposed)(Rows A, In<T> B, View<T> C);         // C += AᵀB
  void (*add_rows)(In<T> B, T* sum);                          // sum += 1ᵀB
};

// All matrices are padded.
template <class T>
struct ActivationKernels {
  void (*apply)(Activation g, View<T> Z);                          // Z ← g(Z)
  void (*scale_by_slope)(Activation g, In<T> outputs, View<T> D);  // D ← D ∘ g′
};

// Weighted sums over rows. The error is absolute for regression, and a count of misses for classes.
struct Tally {
  double loss = 0, error = 0;
  void operator+=(Tally other) { *this = {loss + other.loss, error + other.error}; }
};

// Each sums the loss of Z against Y, and writes its derivative to D. All three are padded with 0.
template <class T>
struct LossKernels {
  Tally (*squared)(In<T> Z, In<T> Y, const T* weights, View<T> D);
  Tally (*quantile)(In<T> Z, In<T> Y, const T* weights, View<T> D, T level);
};

// One step, for a run of parameters w that fills whole registers.
template <class T>
struct Step {
  std::span<T> w;
  T* velocity;         // SGD's velocity, or Adam's mean gradient
  T* square;           // Adam's mean squared gradient
  In<T> partial_sums;  // a column for each thread's share of the batch
  T scale, decay;      // g = scale·(Σ partial sums + decay·w)
  T rate, momentum, beta_2, epsilon;
};

// Each returns ‖w‖² before the step.
template <class T>
struct StepKernels {
  double (*momentum)(const Step<T>&);
  double (*nesterov)(const Step<T>&);
  double (*adam)(const Step<T>&);
};

template <Isa, class T>
ProductKernels<T> product_kernels();
template <Isa, class T>
SparseKernels<T> sparse_kernels();
template <Isa, class T>
ActivationKernels<T> activation_kernels();
template <Isa, class T>
LossKernels<T> loss_kernels();
template <Isa, class T>
StepKernels<T> step_kernels();

template <class T>
struct Kernels {
  ProductKernels<T> product;
  SparseKernels<T> sparse;
  ActivationKernels<T> activation;
  LossKernels<T> loss;
  StepKernels<T> step;

  static Kernels active() {
    return with_active_isa([](auto tag) {
      constexpr Isa isa = decltype(tag)::value;
      return Kernels{product_kernels<isa, T>(), sparse_kernels<isa, T>(),
                     activation_kernels<isa, T>(), loss_kernels<isa, T>(), step_kernels<isa, T>()};
    });
  }
};

}  // namespace hebbpca::network
