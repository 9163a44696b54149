// Eigenpairs of a symmetric tridiagonal matrix T, by divide and conquer (Cuppen 1981).
//
// T is two smaller tridiagonal matrices plus a term of rank one. In the basis of their eigenvectors
// it is a diagonal matrix plus a term of rank one, which secular_kernels.hpp solves.
#pragma once

#include "linalg/blas.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

// All the eigenvalues, and the vectors of as many of the largest as count(values) asks for.
Eigenpairs tridiagonal_eigenpairs(Workers& workers, Vector diagonal, Vector off_diagonal,
                                  const std::function<Index(const Vector&)>& count);

}  // namespace hebbpca
