#pragma once

namespace hebbpca {

// Our workers call BLAS at the same time. This throws if the library is known to give wrong
// results then. A system's BLAS can be swapped after the build, so it is asked at each import.
void require_concurrent_blas();

// Makes the library map its first buffer, so that no small call has to check for room to map it.
void map_first_blas_buffer();

}  // namespace hebbpca
