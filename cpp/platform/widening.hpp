// Loads that widen, for the *_kernels.cpp files alone.
#pragma once

#include <cstdint>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

// A register of Ts, from as many numbers of the same or a narrower type.
template <class T, class Stored>
[[gnu::always_inline]] inline Pack<T> load_as(const Stored* from) {
  if constexpr (std::is_same_v<Stored, T>) {
    return load(from);
  } else {
    const auto& narrow = *reinterpret_cast<const Unaligned<Stored, lanes<T>>*>(from);
#ifdef __AVX2__
    // GCC 12 would widen half a register at a time.
    if constexpr (std::is_same_v<Stored, std::uint8_t>) {
      Pack<std::int32_t> integers;
      asm("vpmovzxbd %1, %0" : "=v"(integers) : "m"(narrow));
      return __builtin_convertvector(integers, Pack<T>);
    } else {
      Pack<T> wide;
      asm("vcvtps2pd %1, %0" : "=v"(wide) : "m"(narrow));
      return wide;
    }
#else
    return __builtin_convertvector(narrow.pack, Pack<T>);
#endif
  }
}

}  // namespace
}  // namespace hebbpca
