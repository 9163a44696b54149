#pragma once

#include "streaming/summary.hpp"

namespace hebbpca {

// Sanger's rule keeps its weights, and for each neuron two sums of squared outputs.
class Neurons final : public Summary {
 public:
  Neurons(Matrix<double> weights, Vector recent_sums, Vector whole_sums)
      : W(std::move(weights)), energies(std::move(recent_sums)), scatters(std::move(whole_sums)) {}
  static Result empty(const StreamContext& context);

  Index n_features() const override { return W.rows(); }
  Result rescaled(const Vector& factors, double growth,
                  const StreamContext& context) const override;
  Result updated(Operator& batch, const Arrival& arrival,
                 const StreamContext& context) const override;
  Result joined(const Summary& other, const Vector& row,
                const StreamContext& context) const override;
  Matrix<double> follow(In<double> earlier, Index count,
                        const StreamContext& context) const override;
  Findings findings(const Request& request, const StreamContext& context) const override;

  const Matrix<double> W;
  const Vector energies;  // recent ones, which set the step
  const Vector scatters;  // Σo² since it last changed direction, to estimate the eigenvalue
};

}  // namespace hebbpca
