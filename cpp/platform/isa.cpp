#include "platform/isa.hpp"

#include <algorithm>
#include <atomic>

#ifdef _WIN32
#include <windows.h>
#endif

namespace hebbpca {

Isa best_isa() {
#if defined(__x86_64__) && defined(_WIN32)
  // clang-cl does not link the library that __builtin_cpu_supports needs.
  if (IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE)) return Isa::avx512;
  if (IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)) return Isa::avx2;
#elif defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw"))
    return Isa::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::portable;
}

namespace {
std::atomic<Isa> active = best_isa();
}

Isa active_isa() { return active.load(std::memory_order_relaxed); }

void limit_isa(Isa limit) { active = std::min(best_isa(), limit); }

bool active_isa_multiplies_pairs() {
#if defined(__x86_64__) && !defined(_WIN32)
  if (active_isa() == Isa::avx512) return __builtin_cpu_supports("avx512vnni");
#endif
  return active_isa() == Isa::avx2;
}

}  // namespace hebbpca
