// A kernel for the sake of the processor's bit count.
#include "platform/simd.hpp"
#include "rows/calls.hpp"

namespace hebbpca {

template <Isa isa>
CallCounts CountKernels<isa>::count(const std::uint8_t* calls,
                                    std::span<const std::uint64_t> people) {
  CallCounts counts;
  for (const std::uint64_t counted : people) {
    std::uint64_t low = 0;
    std::memcpy(&low, calls, sizeof low);
    calls += sizeof low;
    const std::uint64_t high = low >> 1;
    counts.two_copies += __builtin_popcountll(counted & ~high & ~low);
    counts.one_copy += __builtin_popcountll(counted & high & ~low);
    counts.no_copy += __builtin_popcountll(counted & high & low);
  }
  return counts;
}

template struct CountKernels<this_isa>;

}  // namespace hebbpca
