#pragma once

#include "streaming/summary.hpp"

namespace hebbpca {

// The exact solver's summary is the whole scatter.
class Covariance final : public Summary {
 public:
  explicit Covariance(Matrix<double> scatter) : S(std::move(scatter)) {}
  static Result empty(const StreamContext& context);

  Index n_features() const override { return S.rows(); }
  Result rescaled(const Vector& factors, double growth,
                  const StreamContext& context) const override;
  Result updated(Operator& batch, const Arrival& arrival,
                 const StreamContext& context) const override;
  Result joined(const Summary& other, const Vector& row,
                const StreamContext& context) const override;
  Matrix<double> follow(In<double> earlier, Index count,
                        const StreamContext& context) const override;
  Findings findings(const Request& request, const StreamContext& context) const override;

  const Matrix<double> S;
};

// Estimates of `count` leading eigenvectors, from earlier ones V: the best that the span of V, SV
// and S²V holds (Rayleigh–Ritz). It costs a few products, and can miss a direction that is new.
Matrix<double> follow_eigenvectors(const std::function<Matrix<double>(In<double>)>& times_scatter,
                                   In<double> earlier, Index count, const StreamContext& context);

}  // namespace hebbpca
