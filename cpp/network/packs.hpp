// Functions of whole registers, for the *_kernels.cpp files alone.
#pragma once

#include <cmath>

#include "platform/simd.hpp"

namespace hebbpca::network {
namespace {

template <class T>
inline double sum_of(Pack<T> pack) {
  return sum_of_lanes<T, lanes<T>>(pack);
}

// The compiler makes one instruction of this loop.
template <class T>
inline Pack<T> square_root(Pack<T> pack) {
  T values[lanes<T>];
  store(values, pack);
  for (T& value : values) value = std::sqrt(value);
  return load(values);
}

template <class T>
inline Pack<T> magnitude(Pack<T> pack) {
  return pack < 0 ? -pack : pack;
}

}  // namespace
}  // namespace hebbpca::network
