// The vocabulary of a network.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca::network {

enum class Activation { identity, logistic, tanh, relu };

// A dot unit computes g(⟨w, s⟩ + b), and a distance unit g(‖w − s‖).
enum class Unit { dot, distance };

struct Layer {
  Index n_inputs = 0, n_units = 0;
  Activation activation = Activation::identity;
  Unit unit = Unit::dot;
  bool learns_bias = true;
};

}  // namespace hebbpca::network
