// A learning rule is a perceptron that knows which way its weights should move.
#pragma once

#include "perceptron.hpp"
#include "steps.hpp"

namespace hebbpca {

// H += XᵀO: each weight gains the product of its input and its output, summed over the samples.
template <class T>
void add_hebbian_product(In<T> X, In<T> O, View<T> H);

template <class T>
class Rule : public Perceptron<T> {
 public:
  using Perceptron<T>::Perceptron;

  // The rule's equation: the direction G in which the samples X move the weights.
  virtual Matrix<T> gradient(In<T> X) const = 0;

  // The same G at the weights W, from H = XᵀO alone, since OᵀO = WᵀH. The solvers use this form:
  // they never see the samples, which may be on a disk or on other machines.
  virtual Matrix<T> direction(In<T> H, In<T> W) const = 0;

  // Whether the rule itself draws each column of W to unit length.
  virtual bool limits_length() const { return true; }

  // H = XᵀO at the current weights
  Matrix<T> hebbian(In<T> X) const;

  // One normalized or plain step along gradient(X).
  void update(In<T> X, double rate, Step step);

  // The same step along a G that was summed over `n_rows` samples. If it overflows, W stays.
  void move(In<T> G, Index n_rows, double rate, Step step);
};

template <class T>
struct Hebb : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> gradient(In<T> X) const override;
  Matrix<T> direction(In<T> H, In<T> W) const override;
  bool limits_length() const override { return false; }
};

template <class T>
struct Oja : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> gradient(In<T> X) const override;
  Matrix<T> direction(In<T> H, In<T> W) const override;
};

template <class T>
struct Sanger : Rule<T> {
  using Rule<T>::Rule;
  Matrix<T> gradient(In<T> X) const override;
  Matrix<T> direction(In<T> H, In<T> W) const override;
};

}  // namespace hebbpca
