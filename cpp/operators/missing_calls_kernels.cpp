#include <cstring>
#include <span>
#include <utility>

#include "operators/missing_calls.hpp"
#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr Index variants_at_once = 16, words_per_line = people_per_line / 64;

// Of 32 people's calls, the lower bit of each that is missing.
inline std::uint64_t missing_bits(const std::uint8_t* calls) {
  std::uint64_t word = 0;
  std::memcpy(&word, calls, sizeof word);
  return word & ~(word >> 1) & 0x5555555555555555;
}

// One variant's missing calls among 64 people. The even bits are the first 32 people's.
struct MissingWord {
  std::uint64_t bits;
  std::uint32_t variant, first_person;
};

// Appends these variants to the lists of the people who lack them. No branch depends on a single
// call, since it would often be mispredicted: a word is always written, and kept if it has a bit.
inline void list_missing(In<std::uint8_t> calls, Range variants, View<std::uint16_t> lists,
                         std::uint16_t* counts) {
  std::array<MissingWord, variants_at_once * words_per_line> words;
  Index n_words = 0;
  for (Index variant = variants.first; variant < variants.end(); ++variant) {
    const std::uint8_t* const ahead =
        calls.row(std::min(variant + variants_at_once, calls.rows() - 1));
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + calls.cols() - 1);
    // Calls past the last person are listed too, and never used.
    for (std::uint32_t person = 0; person < people_per_line; person += 64) {
      const std::uint8_t* const bytes = calls.row(variant) + person / 4;
      const std::uint64_t bits = missing_bits(bytes) | missing_bits(bytes + 8) << 1;
      words[n_words] = {bits, static_cast<std::uint32_t>(variant), person};
      n_words += bits != 0;
    }
  }
  // Each round takes the lowest bit of every word that is left.
  while (n_words > 0)
    for (MissingWord word : std::span(words).first(std::exchange(n_words, 0))) {
      const unsigned bit = __builtin_ctzll(word.bits);
      const Index person = word.first_person + bit / 2 + 32 * (bit % 2);
      lists.row(counts[person]++)[person] = word.variant;
      word.bits &= word.bits - 1;
      words[n_words] = word;
      n_words += word.bits != 0;
    }
}

// Adds the listed rows of `products` to the first `size` sums, a block of them in registers.
inline void add_rows(In<double> products, In<std::uint16_t> list, Index size, double* sums) {
  constexpr Index n_packs = 8, block = n_packs * lanes<double>;
  static_assert(triangle_block % block == 0);
  for (Index first = 0; first < size; first += block) {
    Pack<double> totals[n_packs]{};
    for (Index m = 0; m < list.rows(); ++m) {
      const double* const row = products.row(list(m, 0)) + first;
      for (Index p = 0; p < n_packs; ++p) totals[p] += load(row + p * lanes<double>);
    }
    double entries[block];
    for (Index p = 0; p < n_packs; ++p) store(entries + p * lanes<double>, totals[p]);
    for (Index j = 0; j < std::min(block, size - first); ++j) sums[first + j] += entries[j];
  }
}

}  // namespace

template <Isa isa>
void MissingCallKernels<isa>::add(In<std::uint8_t> calls, In<double> products,
                                  View<std::uint16_t> lists, View<double> lost) {
  std::array<std::uint16_t, people_per_line> counts{};
  for (Index first = 0; first < calls.rows(); first += variants_at_once)
    list_missing(calls, {first, std::min(variants_at_once, calls.rows() - first)}, lists,
                 counts.data());
  for (Index person = 0; person < lost.rows(); ++person)
    if (counts[person] > 0)
      add_rows(products, lists.col_range(person, 1).row_range(0, counts[person]), lost.cols(),
               lost.row(person));
}

template struct MissingCallKernels<this_isa>;

}  // namespace hebbpca
