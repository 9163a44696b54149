// Vector registers, for the *_kernels.cpp files alone. Each of those is compiled once per
// instruction set, so all that it defines must be in an unnamed namespace or depend on `this_isa`.
#pragma once

#include <cstring>

#include "linalg/isa.hpp"
#include "linalg/matrix.hpp"

namespace hebbpca {
namespace {

constexpr Isa this_isa = Isa::HEBBPCA_ISA;
constexpr int register_bytes = this_isa == Isa::avx512 ? 64 : this_isa == Isa::avx2 ? 32 : 16;
constexpr int register_count = this_isa == Isa::avx512 ? 32 : 16;

template <class T>
constexpr Index lanes = register_bytes / sizeof(T);

template <class T, Index count>
struct PackOf {
  using type [[gnu::vector_size(count * sizeof(T))]] = T;
};

template <class T, Index count = lanes<T>>
using Pack = PackOf<T, count>::type;

template <class T>
inline Pack<T> load(const T* from) {
  Pack<T> pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

template <class T>
inline void store(T* to, Pack<T> pack) {
  std::memcpy(to, &pack, sizeof pack);
}

template <class T>
inline Pack<T> broadcast(T value) {
  return value - Pack<T>{};
}

}  // namespace
}  // namespace hebbpca
