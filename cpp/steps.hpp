// How far the weights W move along a rule's direction G.
#pragma once

#include <stdexcept>

#include "linalg/blas.hpp"

namespace hebbpca {

enum class Step { adaptive, normalized, plain };

template <class T>
void require_finite(In<T> product) {
  if (!all_finite<T>(product))
    throw std::overflow_error("The products overflow. Scale X down, or use float64 weights.");
}

// Summed in float64, since a float32 column can be longer than float32's largest number.
template <class T>
double column_length(In<T> G, Index i) {
  if constexpr (std::is_same_v<T, double>) return norm(G.col(i), G.rows());
  double squares = 0;
  for (Index j = 0; j < G.rows(); ++j) squares += 1.0 * G(j, i) * G(j, i);
  return std::sqrt(squares);
}

// Column i moves by g_i / divisor(i, ‖g_i‖), unless g_i = 0.
template <class T, class Divisor>
void move_columns(View<T> W, In<T> G, Divisor divisor) {
  for (Index i = 0; i < W.cols(); ++i) {
    const double length = column_length<T>(G, i);
    if (length == 0) continue;
    const double by = divisor(i, length);
    for (Index j = 0; j < W.rows(); ++j) W(j, i) += static_cast<T>(G(j, i) / by);
  }
}

// W += ηG
template <class T>
void plain_step(View<T> W, In<T> G, double rate) {
  move_columns<T>(W, G, [&](Index, double) { return 1 / rate; });
}

// w_i += η g_i / ‖g_i‖
template <class T>
void normalized_step(View<T> W, In<T> G, double rate) {
  move_columns<T>(W, G, [&](Index, double length) { return length / rate; });
}

// w_i += g_i / max(2‖o_i‖², ‖g_i‖/η), where ‖o_i‖² = w_iᵀh_i: the normalized step far from the
// answer, and a plain step of 1/(2λ_i) near it.
template <class T>
void adaptive_step(View<T> W, In<T> G, In<T> H, double rate) {
  move_columns<T>(W, G, [&](Index i, double length) {
    return std::max(2.0 * dot(W.col(i), H.col(i), W.rows()), length / rate);
  });
}

}  // namespace hebbpca
