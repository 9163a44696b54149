// Vector registers, for the *_kernels.cpp files alone. Each of those is compiled once per
// instruction set, so all that it defines must be in an unnamed namespace or depend on `this_isa`.
#pragma once

#include <cstring>

#include "platform/isa.hpp"
#include "platform/sizes.hpp"

namespace hebbpca {
namespace {

constexpr Isa this_isa = Isa::HEBBPCA_ISA;
constexpr int register_bytes = this_isa == Isa::avx512 ? 64 : this_isa == Isa::avx2 ? 32 : 16;
#ifdef __aarch64__
[[maybe_unused]] constexpr int register_count = 32;
#else
[[maybe_unused]] constexpr int register_count = this_isa == Isa::avx512 ? 32 : 16;
#endif

template <class T>
constexpr Index lanes = register_bytes / sizeof(T);

template <class T, Index count>
struct PackOf {
  using type [[gnu::vector_size(count * sizeof(T))]] = T;
};

template <class T, Index count = lanes<T>>
using Pack = PackOf<T, count>::type;

// With memcpy in its place, GCC takes arrays of packs through the stack.
template <class T, Index count>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Pack<T, count> pack;
};

template <class T, Index count = lanes<T>>
inline Pack<T, count> load(const T* from) {
  return reinterpret_cast<const Unaligned<T, count>*>(from)->pack;
}

template <class T, Index count = lanes<T>>
inline void store(T* to, Pack<T, count> pack) {
  reinterpret_cast<Unaligned<T, count>*>(to)->pack = pack;
}

template <class T>
inline Pack<T> broadcast(T value) {
  return value - Pack<T>{};
}

// Stops the compiler from folding a load into each of its uses, which would repeat it.
template <class P>
inline P in_register(P pack) {
#ifdef __x86_64__
  asm("" : "+v"(pack));
#elif defined(__aarch64__)
  asm("" : "+w"(pack));
#endif
  return pack;
}

template <class T, Index count>
inline T sum_of_lanes(Pack<T, count> pack) {
  if constexpr (count == 2) {
    return pack[0] + pack[1];
  } else {
    Pack<T, count / 2> halves[2];
    std::memcpy(halves, &pack, sizeof pack);
    return sum_of_lanes<T, count / 2>(halves[0] + halves[1]);
  }
}

}  // namespace
}  // namespace hebbpca
