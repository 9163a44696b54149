#pragma once

#include "streaming/block_update.hpp"

namespace hebbpca {

// The block solver's summary is a factor F with FFᵀ ≈ S. F has orthogonal columns, longest first:
// the components, and some more for oversampling.
class Factor final : public Summary {
 public:
  Factor(Matrix<double> factor, double discarded_so_far)
      : F(std::move(factor)), discarded(discarded_so_far) {}
  static Result empty(const StreamContext& context);

  Index n_features() const override { return F.rows(); }
  Result rescaled(const Vector& factors, double growth,
                  const StreamContext& context) const override;
  Result updated(Operator& batch, const Arrival& arrival,
                 const StreamContext& context) const override;
  Result joined(const Summary& other, const Vector& row,
                const StreamContext& context) const override;
  Matrix<double> follow(In<double> earlier, Index count,
                        const StreamContext& context) const override;
  Findings findings(const Request& request, const StreamContext& context) const override;

  // The squared lengths of F's columns, which are the eigenvalues of FFᵀ.
  Vector values() const;

  const Matrix<double> F;
  const double discarded;  // the largest eigenvalue that each truncation dropped, added up
};

}  // namespace hebbpca
