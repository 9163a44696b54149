// Eigenpairs of a small symmetric matrix. LAPACK finds every vector, and at these sizes spends most
// of its time between its many short calls.
#pragma once

#include <functional>

#include "linalg/blas.hpp"
#include "platform/isa.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

template <Isa isa>
struct SmallEigenKernels {
  // As `leading_eigenpairs`. Its workspace is a few times the size of A.
  static Eigenpairs leading(Workers& workers, In<double> A,
                            const std::function<Index(const Vector&)>& count);
};

}  // namespace hebbpca
