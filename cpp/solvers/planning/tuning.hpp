// The nominal machine of the cost model.
#pragma once

#include <algorithm>

#include "platform/isa.hpp"

namespace hebbpca {

inline double seconds_for_flops(double float64_flops, int n_threads) {
  return float64_flops / ((active_isa() == Isa::avx512 ? 50e9 : 32e9) * n_threads);
}

inline double seconds_for_bytes(double bytes, int n_threads) {
  return bytes / std::min(13e9 * n_threads, 80e9);
}

}  // namespace hebbpca
