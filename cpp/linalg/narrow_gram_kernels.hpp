// AᵀA for a few columns, where SYRK would spend its time on packing and on its diagonal blocks.
#pragma once

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca {

template <Isa isa, class T>
struct NarrowGramKernels {
  // Adds the lower triangle of AᵀA to `sum`, unless A is too narrow to fill the registers.
  static bool add(In<T> A, View<double> sum);
};

// Returns false, having added nothing, if SYRK suits A better.
template <class T>
bool add_narrow_gram(In<T> A, View<double> sum) {
  constexpr Index widest = 128;  // past it, a tile that is not packed overflows the L2 cache
  return A.cols() <= widest && A.col_stride() == 1 && active_isa_fuses() &&
         with_active_isa([&](auto isa) { return NarrowGramKernels<isa.value, T>::add(A, sum); });
}

}  // namespace hebbpca
