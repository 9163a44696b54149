#include "platform/isa.hpp"

#include <algorithm>
#include <atomic>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace hebbpca {
namespace {

struct Processor {
  Isa best = Isa::portable;
  bool has_vnni = false;
};

#ifdef __x86_64__
bool has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

// Asks as Intel's manual says. clang-cl lacks the library that __builtin_cpu_supports needs.
Processor ask_processor() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!has_all(ecx, bit_OSXSAVE | bit_FMA | bit_F16C)) return {};

  // Which registers the system saves when it switches threads
  constexpr unsigned avx_registers = 0x06, avx512_registers = 0xe6;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));

  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return {};
  if (has_all(saved, avx512_registers) &&
      has_all(ebx, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW))
    return {Isa::avx512, has_all(ecx, bit_AVX512VNNI)};
  if (has_all(saved, avx_registers) && has_all(ebx, bit_AVX2)) return {Isa::avx2};
  return {};
}
#else
Processor ask_processor() { return {}; }
#endif

const Processor processor = ask_processor();
std::atomic<Isa> active = processor.best;

}  // namespace

Isa best_isa() { return processor.best; }

Isa active_isa() { return active.load(std::memory_order_relaxed); }

void limit_isa(Isa limit) { active = std::min(best_isa(), limit); }

bool active_isa_multiplies_pairs() {
  return active_isa() == Isa::avx2 || (active_isa() == Isa::avx512 && processor.has_vnni);
}

}  // namespace hebbpca
