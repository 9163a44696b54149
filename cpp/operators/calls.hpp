#pragma once

#include "operators/dense.hpp"
#include "rows/calls.hpp"

namespace hebbpca {

// Z, of variants × people, for dosages. They are standardized as they are decoded.
class GenotypeOperator : public DenseOperator {
 public:
  GenotypeOperator(const std::shared_ptr<const StandardizedGenotypes>& rows, const Workers& workers)
      : DenseOperator(rows, {}, {Vector(rows->layout.cols, 0), Vector(rows->layout.cols, 1)},
                      workers) {}
};

// The same for packed calls, whose products with a few columns need no decoding.
class CallsOperator : public LocalOperator {
 public:
  CallsOperator(std::shared_ptr<const Calls> calls, VariantScales scales, const Workers& workers)
      : LocalOperator(calls->n_variants(), calls->n_people(), workers),
        owner_(std::move(calls)),
        calls_(*owner_),
        scales_(std::move(scales)) {}

  Matrix<double> hebbian(In<double> W, Precision precision) override;
  Matrix<double> scatter(Precision precision) override;
  Matrix<double> gram(Precision precision) override;
  Matrix<double> combine(In<double> O) override;
  void project(In<double> W, View<float> O) override;
  void project(In<double> W, View<double> O) override;
  void read(Index first_row, Index first_col, View<double> tile) const override;

 private:
  template <class T>
  class Pass;

  Capabilities capabilities_in_memory() const override;

  // The tile of Z at (variants, people), written to `memory`.
  template <class T>
  View<T> tile_of_z(Range variants, Range people, T* memory) const;

  std::shared_ptr<const Calls> owner_;
  const Calls& calls_;
  VariantScales scales_;
};

}  // namespace hebbpca
