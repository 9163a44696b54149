#include "operators/calls_kernels.hpp"

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

// A row of W, O or H, or a table's entry, in registers.
template <class T, Index width>
struct Entry {
  static constexpr Index pack_lanes = width < lanes<T> ? width : lanes<T>;
  static constexpr Index n_packs = width / pack_lanes;
  using Part [[gnu::may_alias]] = Pack<T, pack_lanes>;

  // The address must be a multiple of the entry's size.
  static Entry at(const void* address) {
    Entry entry;
    for (Index i = 0; i < n_packs; ++i) entry.packs[i] = static_cast<const Part*>(address)[i];
    return entry;
  }
  void put(void* address) const {
    for (Index i = 0; i < n_packs; ++i) static_cast<Part*>(address)[i] = packs[i];
  }
  Entry operator+(Entry other) const {
    for (Index i = 0; i < n_packs; ++i) other.packs[i] += packs[i];
    return other;
  }
  Entry operator*(T factor) const {
    Entry product;
    for (Index i = 0; i < n_packs; ++i) product.packs[i] = packs[i] * factor;
    return product;
  }
  T operator[](Index k) const { return packs[k / pack_lanes][k % pack_lanes]; }

  Pack<T, pack_lanes> packs[n_packs]{};
};

// Tables that are in use at once. Their common entries stay in the nearest cache, and one visit
// to a person's row serves them all. From timing 2, 4 and 8 on Zen 3.
constexpr Index n_tables = 8;
constexpr Index variants_at_once = 4 * n_tables;

// The spare entries move each table's common entries to other cache sets than its neighbour's.
template <class T, Index width>
struct alignas(64) Table {
  T entries[256 + 21][width];

  void* at(std::uint16_t offset) { return reinterpret_cast<std::byte*>(entries) + offset; }
};

using Words = Pack<std::uint16_t>;
constexpr Index words_per_register = lanes<std::uint16_t>;

// Swaps the bits of `low` that lie outside `mask` with those of `high` that lie inside it.
inline void exchange(Words& low, Words& high, int shift, std::uint16_t mask) {
  const Words difference = ((low >> shift) ^ high) & mask;
  high ^= difference;
  low ^= difference << shift;
}

// Turns a register of each of four variants' calls into each person's offset in their table.
// offsets[r][w] belongs to person r of word w.
template <std::uint16_t entry_bytes>
inline void find_offsets(const std::uint8_t* const* rows, Index first_word,
                         std::uint16_t (*offsets)[words_per_register]) {
  Words words[4];
  for (Index i = 0; i < 4; ++i) std::memcpy(&words[i], rows[i] + 2 * first_word, sizeof(Words));
  // Four bytes, one from each register, are a 4 × 4 matrix of calls. This transposes it.
  exchange(words[0], words[1], 2, 0x3333);
  exchange(words[2], words[3], 2, 0x3333);
  exchange(words[0], words[2], 4, 0x0f0f);
  exchange(words[1], words[3], 4, 0x0f0f);
  for (Index i = 0; i < 4; ++i) {
    store(offsets[i], (words[i] & 0xff) * entry_bytes);
    store(offsets[i + 4], (words[i] >> 8) * entry_bytes);
  }
}

// Calls visit(person, offset_in) for everyone; offset_in(t) is their offset in table t.
// Past the last variant, the last one's calls stand in.
template <std::uint16_t entry_bytes, class Visit>
inline void for_each_person(const CallTile& tile, Index first_variant, Visit visit) {
  const std::uint8_t* rows[variants_at_once];
  for (Index i = 0; i < variants_at_once; ++i)
    rows[i] = tile.calls.row(std::min(first_variant + i, tile.calls.rows() - 1));

  alignas(64) std::uint16_t offsets[n_tables][people_per_word][words_per_register];
  const Index n_words = ceil_div(tile.n_people, people_per_word);
  for (Index first = 0; first < n_words; first += words_per_register) {
    for (Index t = 0; t < n_tables; ++t) find_offsets<entry_bytes>(rows + 4 * t, first, offsets[t]);
    const Index count = std::min(words_per_register, n_words - first);
    for (Index w = 0; w < count; ++w)
#pragma GCC unroll 8
      for (Index r = 0; r < people_per_word; ++r)
        visit((first + w) * people_per_word + r, [&](Index t) { return offsets[t][r][w]; });
  }
}

// Adds a table's entries to the rows of O of its variants, times their z, and clears them.
template <class T, Index width>
void empty_table(Table<T, width>& table, const CallTile& tile, Index first_variant, double* O) {
  using Row = Entry<T, width>;
  // A byte's low half holds the first two variants' calls, and its high half the others'.
  Row by_half[2][16];
  for (Index high = 0; high < 16; ++high)
#pragma GCC unroll 16
    for (Index low = 0; low < 16; ++low) {
      const Row entry = Row::at(table.entries[16 * high + low]);
      Row().put(table.entries[16 * high + low]);
      by_half[0][low] = by_half[0][low] + entry;
      by_half[1][high] = by_half[1][high] + entry;
    }
  for (Index i = 0; i < 4 && first_variant + i < tile.calls.rows(); ++i) {
    const Row* const sums = by_half[i / 2];
    const Index own = i % 2 == 0 ? 1 : 4, other = 4 / own;  // steps between codes
    Row output;
    for (const Index code : {two_copies, one_copy, no_copy}) {
      const Row* const first = sums + code * own;
      const Row sum = (first[0] + first[other]) + (first[2 * other] + first[3 * other]);
      output = output + sum * static_cast<T>(tile.z_of_codes[first_variant + i][code]);
    }
    for (Index k = 0; k < width; ++k) O[(first_variant + i) * width + k] += output[k];
  }
}

// Sets each entry to the sum of z·o over the table's variants.
template <class T, Index width>
void fill_table(Table<T, width>& table, const CallTile& tile, Index first_variant,
                const double* O) {
  using Row = Entry<T, width>;
  Row terms[4][4];  // by variant and code
  for (Index i = 0; i < 4 && first_variant + i < tile.calls.rows(); ++i) {
    alignas(64) T output[width];
    for (Index k = 0; k < width; ++k) output[k] = O[(first_variant + i) * width + k];
    for (Index code = 0; code < 4; ++code)
      terms[i][code] = Row::at(output) * static_cast<T>(tile.z_of_codes[first_variant + i][code]);
  }
  Row low_halves[16];
  for (Index low = 0; low < 16; ++low) low_halves[low] = terms[0][low % 4] + terms[1][low / 4];
  for (Index high = 0; high < 16; ++high) {
    const Row high_half = terms[2][high % 4] + terms[3][high / 4];
#pragma GCC unroll 16
    for (Index low = 0; low < 16; ++low)
      (high_half + low_halves[low]).put(table.entries[16 * high + low]);
  }
}

}  // namespace

template <Isa isa, class T, Index width>
void LookupKernels<isa, T, width>::forward(const CallTile& tile, const T* W, double* O) {
  using Row = Entry<T, width>;
  std::vector<Table<T, width>> memory(n_tables);
  Table<T, width>* const tables = memory.data();
  for (Index first = 0; first < tile.calls.rows(); first += variants_at_once) {
    for_each_person<sizeof(Row)>(tile, first, [tables, W](Index person, auto offset_in) {
      const Row weights = Row::at(W + person * width);
#pragma GCC unroll 8
      for (Index t = 0; t < n_tables; ++t) {
        void* const entry = tables[t].at(offset_in(t));
        (Row::at(entry) + weights).put(entry);
      }
    });
    for (Index t = 0; t < n_tables; ++t) empty_table(tables[t], tile, first + 4 * t, O);
  }
}

template <Isa isa, class T, Index width>
void LookupKernels<isa, T, width>::backward(const CallTile& tile, const double* O, T* H) {
  using Row = Entry<T, width>;
  std::vector<Table<T, width>> memory(n_tables);
  Table<T, width>* const tables = memory.data();
  for (Index first = 0; first < tile.calls.rows(); first += variants_at_once) {
    for (Index t = 0; t < n_tables; ++t) fill_table(tables[t], tile, first + 4 * t, O);
    for_each_person<sizeof(Row)>(tile, first, [tables, H](Index person, auto offset_in) {
      Row sum = Row::at(tables[0].at(offset_in(0)));
#pragma GCC unroll 8
      for (Index t = 1; t < n_tables; ++t) sum = sum + Row::at(tables[t].at(offset_in(t)));
      (sum + Row::at(H + person * width)).put(H + person * width);
    });
  }
}

template struct LookupKernels<this_isa, float, narrow_panel<float>>;
template struct LookupKernels<this_isa, float, wide_panel<float>>;
template struct LookupKernels<this_isa, double, narrow_panel<double>>;
template struct LookupKernels<this_isa, double, wide_panel<double>>;

}  // namespace hebbpca
