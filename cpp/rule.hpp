// A learning rule is a perceptron that knows which way its weights should move.
#pragma once

#include "perceptron.hpp"

namespace hebbpca {

template <class T>
class Rule : public Perceptron<T> {
 public:
  using Perceptron<T>::Perceptron;

  // The rule's equation: the direction G, from the Hebbian product H = XᵀO at the weights W.
  virtual Matrix<T> direction(In<T> H, In<T> W) const = 0;

  // Whether the rule itself draws each column of W to unit length.
  virtual bool limits_length() const { return true; }

  // The classroom route to H and G, through the forward pass.
  Matrix<T> hebbian(In<T> X) const;
  Matrix<T> gradient(In<T> X) const;
};

template <class T>
struct Hebb : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> direction(In<T> H, In<T> W) const override;
  bool limits_length() const override { return false; }
};

template <class T>
struct Oja : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> direction(In<T> H, In<T> W) const override;
};

template <class T>
struct Sanger : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> direction(In<T> H, In<T> W) const override;
};

}  // namespace hebbpca
