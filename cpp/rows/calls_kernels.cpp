// Kernels for the sake of the processor's bit count, and of its wide registers.
#include "platform/simd.hpp"
#include "rows/calls.hpp"

namespace hebbpca {
namespace {

// The byte of up to four people's calls.
inline std::uint8_t pack_four(const std::int8_t* copies, std::size_t n_people) {
  std::uint32_t word = 0;
  std::memcpy(&word, copies, n_people);
  word &= 0x03030303;  // which makes −9 into 3
  word |= word >> 6;
  word |= word >> 12;
  return ~(word ^ (word >> 1 & 0x55));  // from 0, 1, 2 and 3 to the codes 3, 2, 0 and 1
}

}  // namespace

template <Isa isa>
CallCounts CallKernels<isa>::count(const std::uint8_t* calls,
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

template <Isa isa>
void CallKernels<isa>::pack(const std::int8_t* copies, Index n_people, std::uint8_t* calls) {
  const Index n_whole = n_people / 4;
  for (Index i = 0; i < n_whole; ++i) calls[i] = pack_four(copies + 4 * i, 4);
  if (n_people % 4 != 0) calls[n_whole] = pack_four(copies + 4 * n_whole, n_people % 4);
}

template struct CallKernels<this_isa>;

}  // namespace hebbpca
