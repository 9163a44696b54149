// The choice of vector kernels at run time.
#pragma once

#include <type_traits>

namespace hebbpca {

// `portable` is what every processor of the family has: SSE2 on x86-64, and NEON on Arm.
enum class Isa { portable, avx2, avx512 };

Isa best_isa();    // the widest that this processor runs
Isa active_isa();  // best_isa(), unless limit_isa() has lowered it
void limit_isa(Isa limit);

// Whether the active instruction set multiplies and adds in one instruction.
inline bool active_isa_fuses() {
#ifdef __aarch64__
  return true;
#else
  return active_isa() != Isa::portable;
#endif
}

// Whether it multiplies pairs of 16-bit integers faster than floats.
bool active_isa_multiplies_pairs();

// Calls body(tag) for the active instruction set; `tag.value` is a constant expression.
template <class Body>
decltype(auto) with_active_isa(Body&& body) {
#ifdef __x86_64__
  if (active_isa() == Isa::avx512) return body(std::integral_constant<Isa, Isa::avx512>{});
  if (active_isa() == Isa::avx2) return body(std::integral_constant<Isa, Isa::avx2>{});
#endif
  return body(std::integral_constant<Isa, Isa::portable>{});
}

}  // namespace hebbpca
