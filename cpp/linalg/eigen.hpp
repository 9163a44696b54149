// Eigenpairs of a large symmetric matrix. LAPACK's own driver would use one thread, find every
// vector, and ignore Ctrl-C for minutes.
#pragma once

#include "linalg/blas.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

// All the eigenvalues of A, given by its lower triangle, and the vectors of as many of the
// largest as count(values) asks for.
Eigenpairs leading_eigenpairs(Workers& workers, Matrix<double> A,
                              const std::function<Index(const Vector&)>& count);

}  // namespace hebbpca
