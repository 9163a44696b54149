#pragma once

#include "operators/dense.hpp"
#include "rows/calls.hpp"

namespace hebbpca {

// Z, of variants × people, as the dense operator sees it.
class GenotypeOperator : public DenseOperator {
 public:
  GenotypeOperator(const std::shared_ptr<const StandardizedGenotypes>& rows, const Workers& workers)
      : DenseOperator(rows, {}, {Vector(rows->layout.cols, 0), Vector(rows->layout.cols, 1)},
                      workers),
        scales_(rows->scales) {}

 protected:
  const VariantScales& scales_;  // the base class keeps their owner alive
};

// The same for packed calls, whose products with a few columns need no decoding.
class CallsOperator : public GenotypeOperator {
 public:
  CallsOperator(const std::shared_ptr<const Calls>& calls, VariantScales scales,
                const Workers& workers)
      : GenotypeOperator(std::make_shared<StandardizedGenotypes>(calls, std::move(scales)),
                         workers),
        calls_(*calls) {}

  Matrix<double> hebbian(In<double> W, Precision precision) override;
  Matrix<double> scatter(Precision precision) override;
  Matrix<double> combine(In<double> O) override;
  using DenseOperator::project;
  void project(In<double> W, View<double> O) override;

 private:
  template <class T>
  class Pass;

  Capabilities capabilities_in_memory() const override;

  const Calls& calls_;
};

}  // namespace hebbpca
