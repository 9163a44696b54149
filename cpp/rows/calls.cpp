#include "rows/calls.hpp"

#include <cstring>

namespace hebbpca {

void Calls::for_each_tile(Workers& workers, const TileVisitor& visit) const {
  workers.split(n_variants(), 4.0 * n_variants() * n_people(), [&](Range share) {
    Bytes scratch;
    for (Index first = share.first; first < share.end(); first += tile_variants()) {
      checkpoint();
      const Range tile{first, std::min(tile_variants(), share.end() - first)};
      visit(tile, packed(tile, scratch));
      values_read += tile.count * n_people();
    }
  });
}

// Enough to spread the cost of visiting each person's sums; few enough for the last cache.
Index Calls::tile_variants() const {
  constexpr Index most = 512, least = 32, ample_bytes = 16 << 20;
  return std::clamp(ample_bytes / row_bytes() / least * least, least, most);
}

std::vector<VariantSums> Calls::sums(std::span<const bool> is_founder, Workers& workers) const {
  constexpr Index per_word = 32;
  const Index n_words = round_up(row_bytes(), slack_bytes) / sizeof(std::uint64_t);
  std::vector<std::uint64_t> everyone(n_words), founders(n_words);
  for (Index person = 0; person < n_people(); ++person) {
    const std::uint64_t bit = std::uint64_t{1} << 2 * (person % per_word);
    everyone[person / per_word] |= bit;
    if (is_founder[person]) founders[person / per_word] |= bit;
  }
  const bool all_are_founders = founders == everyone;
  const auto count = with_active_isa([](auto isa) { return &CallKernels<isa.value>::count; });

  std::vector<VariantSums> result(n_variants());
  for_each_tile(workers, [&](Range tile, In<std::uint8_t> calls) {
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

template <class T>
void Calls::decode(Range variants, Range people, const VariantScales& scales, View<T> Z) const {
  Bytes scratch;
  const In<std::uint8_t> calls = packed(variants, scratch);
  for (Index i = 0; i < variants.count; ++i) {
    const std::array<double, 4> z = z_of_codes(scales, variants.first + i);
    std::array<std::array<T, 2>, 16> pairs{};  // two people's z, by their half of a byte
    for (std::size_t half = 0; half < 16; ++half)
      pairs[half] = {static_cast<T>(z[half % 4]), static_cast<T>(z[half / 4])};

    const std::uint8_t* const bytes = calls.row(i);
    T* next = Z.row(i);
    Index person = people.first;
    const auto decode_one = [&] { *next++ = pairs[bytes[person / 4] >> 2 * (person % 4) & 3][0]; };
    for (; person < people.end() && person % 4 != 0; ++person) decode_one();
    for (const std::uint8_t* four = bytes + person / 4; person + 4 <= people.end(); person += 4) {
      const unsigned codes = *four++;
      std::memcpy(next, pairs[codes & 15].data(), 2 * sizeof(T));
      std::memcpy(next + 2, pairs[codes >> 4].data(), 2 * sizeof(T));
      next += 4;
    }
    for (; person < people.end(); ++person) decode_one();
  }
  values_read += variants.count * people.count;
}

template void Calls::decode(Range, Range, const VariantScales&, View<float>) const;
template void Calls::decode(Range, Range, const VariantScales&, View<double>) const;

void Calls::standardize(Range variants, Range people, const VariantScales& scales,
                        View<double> Z) const {
  decode(variants, people, scales, Z);
}

std::shared_ptr<Calls> Calls::in_memory(std::span<const Index> variants, Workers& workers) const {
  auto kept = std::make_shared<CallsInMemory>(std::ssize(variants), n_people());
  const std::vector<Index> places = places_in(variants);
  for_each_tile(workers, [&](Range tile, In<std::uint8_t> bytes) {
    for (Index i = 0; i < tile.count; ++i)
      if (const Index place = places[tile.first + i]; place >= 0)
        std::memcpy(kept->row(place), bytes.row(i), row_bytes());
  });
  return kept;
}

}  // namespace hebbpca
