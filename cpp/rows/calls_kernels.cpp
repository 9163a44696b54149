// Counting and packing calls, a whole register at a time.
#include "platform/simd.hpp"
#include "rows/calls.hpp"

namespace hebbpca {
namespace {

using Words = Pack<std::uint64_t>;

// Only the even bits may be set.
inline Words bits_in_each_byte(Words words) {
  words = (words + (words >> 2)) & 0x3333333333333333;
  return (words + (words >> 4)) & 0x0f0f0f0f0f0f0f0f;
}

inline Index sum_of_bytes(Words words) {
  words = (words & 0x00ff00ff00ff00ff) + (words >> 8 & 0x00ff00ff00ff00ff);
  // The product's top 16 bits are the sum of the four 16-bit parts.
  return sum_of_lanes<std::uint64_t, lanes<std::uint64_t>>(words) * 0x0001000100010001 >> 48;
}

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
  constexpr Index step = lanes<std::uint64_t>, run = 63 * step;  // a byte gains at most 4 a step
  CallCounts counts;
  for (Index first = 0; first < std::ssize(people); first += run) {
    Words two_copies{}, one_copy{}, no_copy{};
    for (Index i = first; i < std::min(first + run, std::ssize(people)); i += step) {
      Words low;
      std::memcpy(&low, calls + i * sizeof(std::uint64_t), sizeof low);
      const Words high = low >> 1, counted = load(&people[i]);
      two_copies += bits_in_each_byte(counted & ~high & ~low);
      one_copy += bits_in_each_byte(counted & high & ~low);
      no_copy += bits_in_each_byte(counted & high & low);
    }
    counts.two_copies += sum_of_bytes(two_copies);
    counts.one_copy += sum_of_bytes(one_copy);
    counts.no_copy += sum_of_bytes(no_copy);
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
