#include "platform/isa.hpp"

#include <algorithm>
#include <atomic>

namespace hebbpca {
namespace {
std::atomic<Isa> isa_limit = Isa::avx512;
}

Isa best_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw"))
    return Isa::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::portable;
}

Isa active_isa() { return std::min(best_isa(), isa_limit.load()); }

void limit_isa(Isa limit) { isa_limit = limit; }

}  // namespace hebbpca
