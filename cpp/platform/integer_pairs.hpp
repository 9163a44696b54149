// The x86 instructions for two 16-bit integers to a lane, for the *_kernels.cpp files alone. Call
// them only where active_isa_multiplies_pairs().
#pragma once

#ifdef __AVX2__
#define HEBBPCA_HAS_INTEGER_PAIRS
#include <immintrin.h>

#include <cstdint>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

using Ints = Pack<std::int32_t>;

inline Ints nearest_integers(Pack<float> x) {
#ifdef __AVX512F__
  return Ints(_mm512_maskz_cvtps_epi32(0xffff, x));  // GCC 12 warns falsely of the unmasked form
#else
  return Ints(_mm256_cvtps_epi32(x));
#endif
}

// In each lane, sum + a.low·b.low + a.high·b.high
inline Ints plus_pair_products(Ints sum, Ints a, Ints b) {
#ifdef __AVX512F__
  // In assembly, since with -mavx512vnni the compiler could use VNNI in the other kernels too.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return in_register(sum + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b))));
#endif
}

}  // namespace
}  // namespace hebbpca
#endif
