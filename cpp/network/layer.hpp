// The vocabulary of a network.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca::network {

// `sign` is the threshold unit, −1 or +1. It has no slope to learn by.
enum class Activation { identity, logistic, tanh, relu, sign };

// A dot unit computes g(⟨w, s⟩ + b), and a distance unit g(‖w − s‖).
enum class Unit { dot, distance };

struct Layer {
  Index n_inputs = 0, n_units = 0;
  Activation activation = Activation::identity;
  Unit unit = Unit::dot;
  bool learns_bias = true;
};

}  // namespace hebbpca::network
