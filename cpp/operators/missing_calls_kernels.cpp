#include <cstring>

#include "operators/missing_calls.hpp"
#include "platform/simd.hpp"

namespace hebbpca {
namespace {

// Of 32 people's calls, the lower bit of each that is missing.
inline std::uint64_t missing_bits(const std::uint8_t* calls) {
  std::uint64_t word = 0;
  std::memcpy(&word, calls, sizeof word);
  return word & ~(word >> 1) & 0x5555555555555555;
}

// Writes the person of each of the set bits, and returns their number. A bit's number is twice
// its person's in a word, plus the word's. The list needs room for two more.
inline int list_people(std::uint64_t bits, std::uint32_t first, std::uint32_t* list) {
  const int count = __builtin_popcountll(bits);
  const auto take_lowest = [&] {
    const unsigned bit = __builtin_ctzll(bits | std::uint64_t{1} << 63);
    bits &= bits - 1;
    return first + bit / 2 + 32 * (bit % 2);
  };
  // Two are written even if there are fewer, since a branch on so small a count is often
  // mispredicted.
  list[0] = take_lowest();
  list[1] = take_lowest();
  for (int i = 2; i < count; ++i) list[i] = take_lowest();
  return count;
}

// Adds Σ vvᵀ over the listed variants to a person's triangle, a block of it in registers at a time.
inline void add_outer_products(In<double> V, In<std::uint16_t> variants, Index k, double* sums) {
  constexpr Index side = outer_product_block;
  using Row = Pack<double, std::min(side, lanes<double>)>;
  constexpr Index row_lanes = sizeof(Row) / sizeof(double), n_packs = side / row_lanes;
  for (Index top = 0; top < k; top += side)
    for (Index left = 0; left <= top; left += side) {
      Row block[side][n_packs]{};
      for (Index m = 0; m < variants.rows(); ++m) {
        const double* const v = V.row(variants(m, 0));
        for (Index p = 0; p < n_packs; ++p) {
          Row part;
          std::memcpy(&part, v + left + p * row_lanes, sizeof part);
          for (Index i = 0; i < side; ++i) block[i][p] += v[top + i] * part;
        }
      }
      double entries[side][side];
      std::memcpy(entries, block, sizeof entries);
      for (Index i = top; i < std::min(top + side, k); ++i)
        for (Index j = left; j < std::min(left + side, i + 1); ++j)
          sums[triangle_size(i) + j] += entries[i - top][j - left];
    }
}

}  // namespace

template <Isa isa>
void MissingCallKernels<isa>::add(In<std::uint8_t> calls, In<double> V, Index k,
                                  View<std::uint16_t> lists, View<double> lost) {
  constexpr Index strip = people_per_line, variants_at_once = 16;
  std::array<std::uint16_t, strip> counts{};
  std::array<std::uint32_t, strip * variants_at_once + 2> found;  // variant · strip + person
  for (Index first = 0; first < calls.rows(); first += variants_at_once) {
    Index n_found = 0;
    for (Index variant = first; variant < std::min(first + variants_at_once, calls.rows());
         ++variant) {
      const std::uint8_t* const ahead =
          calls.row(std::min(variant + variants_at_once, calls.rows() - 1));
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + calls.cols() - 1);
      // Calls past the last person are listed too, and never used.
      for (Index person = 0; person < strip; person += 64) {
        const std::uint8_t* const words = calls.row(variant) + person / 4;
        n_found += list_people(missing_bits(words) | missing_bits(words + 8) << 1,
                               variant * strip + person, &found[n_found]);
      }
    }
    for (Index i = 0; i < n_found; ++i) {
      const Index person = found[i] % strip;
      lists(counts[person]++, person) = found[i] / strip;
    }
  }
  for (Index person = 0; person < lost.rows(); ++person)
    if (counts[person] > 0)
      add_outer_products(V, lists.col_range(person, 1).row_range(0, counts[person]), k,
                         lost.row(person));
}

template struct MissingCallKernels<this_isa>;

}  // namespace hebbpca
