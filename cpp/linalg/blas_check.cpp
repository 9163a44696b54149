#include "linalg/blas_check.hpp"

#include <stdexcept>

#include "linalg/blas.hpp"

#ifndef HEBBPCA_BUNDLED_BLAS
// Null unless the library is OpenBLAS. It returns 0 for a build without threads, or their locks.
extern "C" [[gnu::weak]] int openblas_get_parallel();
#endif

namespace hebbpca {

void require_concurrent_blas() {
#ifndef HEBBPCA_BUNDLED_BLAS
  if (openblas_get_parallel != nullptr && openblas_get_parallel() == 0)
    throw std::runtime_error(
        "hebbpca needs a BLAS that is safe for concurrent calls, and the system's is a serial "
        "OpenBLAS, which is not. Use a threaded OpenBLAS (libopenblas0-pthread on Debian), or "
        "build without HEBBPCA_SYSTEM_BLAS.");
#endif
}

void map_first_blas_buffer() {
  constexpr Index side = 128;  // large enough to need a buffer: see blas_lease.cpp
  Matrix<float> A(side, side), C(side, side);
  multiply(A, A, C);
}

}  // namespace hebbpca
