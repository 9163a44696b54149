#pragma once

#include "operators/calls.hpp"

namespace hebbpca {

// A file's dosages are decoded in whole variants. So this offers no Gram matrix, and replaces the
// dense operator's ZᵀO: both would visit every variant once for each few people.
class DosageFileOperator : public GenotypeOperator {
 public:
  using GenotypeOperator::GenotypeOperator;

  Matrix<double> combine(In<double> O) override;

 private:
  Capabilities capabilities_in_memory() const override;
};

}  // namespace hebbpca
