#include "rows/calls.hpp"

#include <cstring>

namespace hebbpca {
namespace {

// Calls body(a tile of variants, its packed calls) for all the variants, in parallel.
template <class Body>
void for_each_tile(const Calls& calls, Workers& workers, Body body) {
  const double flops = 4.0 * calls.n_variants() * calls.n_people();
  workers.split(calls.n_variants(), flops, [&](Range share) {
    Bytes scratch;
    for (Index first = share.first; first < share.end(); first += calls.tile_variants()) {
      checkpoint();
      const Range tile{first, std::min(calls.tile_variants(), share.end() - first)};
      body(tile, calls.packed(tile, scratch));
      calls.values_read += tile.count * calls.n_people();
    }
  });
}

}  // namespace

// Enough to spread the cost of visiting each person's sums; few enough for the last cache.
Index Calls::tile_variants() const {
  constexpr Index most = 512, least = 32, ample_bytes = 16 << 20;
  return std::clamp(ample_bytes / row_bytes() / least * least, least, most);
}

std::vector<VariantSums> Calls::sums(std::span<const bool> is_founder, Workers& workers) const {
  constexpr Index per_word = 32;
  std::vector<std::uint64_t> everyone(ceil_div(n_people(), per_word)), founders(everyone.size());
  for (Index person = 0; person < n_people(); ++person) {
    const std::uint64_t bit = std::uint64_t{1} << 2 * (person % per_word);
    everyone[person / per_word] |= bit;
    if (is_founder[person]) founders[person / per_word] |= bit;
  }
  const bool all_are_founders = founders == everyone;
  const auto count = with_active_isa([](auto isa) { return &CountKernels<isa.value>::count; });

  std::vector<VariantSums> result(n_variants());
  for_each_tile(*this, workers, [&](Range tile, In<std::uint8_t> calls) {
    for (Index i = 0; i < tile.count; ++i) {
      const CallCounts all = count(calls.row(i), everyone);
      const CallCounts founding = all_are_founders ? all : count(calls.row(i), founders);
      VariantSums& variant = result[tile.first + i];
      variant.count = all.two_copies + all.one_copy + all.no_copy;
      variant.sum = 2 * all.two_copies + all.one_copy;
      variant.squares = 4 * all.two_copies + all.one_copy;
      variant.founder_count = founding.two_copies + founding.one_copy + founding.no_copy;
      variant.founder_sum = 2 * founding.two_copies + founding.one_copy;
    }
  });
  return result;
}

void Calls::standardize(Range variants, Range people, const VariantScales& scales,
                        View<double> Z) const {
  Bytes scratch;
  const In<std::uint8_t> calls = packed(variants, scratch);
  for (Index i = 0; i < variants.count; ++i) {
    const std::array<double, 4> z = z_of_codes(scales, variants.first + i);
    const std::uint8_t* const bytes = calls.row(i);
    double* next = Z.row(i);
    Index person = people.first;
    const auto decode_one = [&] { *next++ = z[bytes[person / 4] >> 2 * (person % 4) & 3]; };
    for (; person < people.end() && person % 4 != 0; ++person) decode_one();
    for (const std::uint8_t* four = bytes + person / 4; person + 4 <= people.end(); person += 4) {
      const unsigned codes = *four++;
      for (int shift = 0; shift < 8; shift += 2) *next++ = z[codes >> shift & 3];
    }
    for (; person < people.end(); ++person) decode_one();
  }
  values_read += variants.count * people.count;
}

std::shared_ptr<CallsInMemory> copy_to_memory(const Calls& calls, Workers& workers) {
  auto kept = std::make_shared<CallsInMemory>(calls.n_variants(), calls.n_people());
  for_each_tile(calls, workers, [&](Range tile, In<std::uint8_t> bytes) {
    std::memcpy(kept->row(tile.first), bytes.data(), tile.count * calls.row_bytes());
  });
  return kept;
}

}  // namespace hebbpca
