// Calls: genotypes that are whole numbers, packed as in a PLINK .bed file. Each takes two bits,
// and a variant's first person has the lowest two of its first byte.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "rows/genotypes.hpp"

namespace hebbpca {

static_assert(std::endian::native == std::endian::little, "calls are read a word at a time");

enum CallCode : std::uint8_t { two_copies = 0, no_call = 1, one_copy = 2, no_copy = 3 };

// A variant's z for each of the four codes
inline std::array<double, 4> z_of_codes(const VariantScales& scales, Index variant) {
  const double centre = scales.centre[variant], gain = scales.gain[variant];
  return {(2 - centre) * gain, 0, (1 - centre) * gain, -centre * gain};
}

using Bytes = std::vector<std::uint8_t>;

// Kernels load whole registers, so this many readable bytes follow the last row of packed calls.
constexpr Index slack_bytes = 64;

class Calls : public Genotypes {
 public:
  Calls(Index variants, Index people)
      : Genotypes({.rows = variants, .cols = people, .element_bytes = 0.25}) {}

  Index row_bytes() const { return ceil_div(n_people(), 4); }

  // How many variants to ask `packed` for at once.
  Index tile_variants() const;

  // These variants' calls, a row of bytes each, where they lie or read into `scratch`.
  // Several threads call at once.
  virtual In<std::uint8_t> packed(Range variants, Bytes& scratch) const = 0;

  // Calls visit(some variants, their packed calls) to cover all the variants, in parallel.
  using TileVisitor = std::function<void(Range, In<std::uint8_t>)>;
  void for_each_tile(Workers& workers, const TileVisitor& visit) const;

  std::vector<VariantSums> sums(std::span<const bool> is_founder, Workers& workers) const final;
  void standardize(Range variants, Range people, const VariantScales& scales,
                   View<double> Z) const final;

  // The same, rounded to T.
  template <class T>
  void decode(Range variants, Range people, const VariantScales& scales, View<T> Z) const;

  // A copy of some variants.
  std::shared_ptr<Calls> in_memory(std::span<const Index> variants, Workers& workers) const;
};

class CallsInMemory : public Calls {
 public:
  // Every row must then be written.
  CallsInMemory(Index variants, Index people)
      : Calls(variants, people),
        bytes_(Matrix<std::uint8_t>::uninitialized(variants * row_bytes() + slack_bytes, 1)) {
    std::fill_n(row(variants), slack_bytes, 0);
  }

  std::uint8_t* row(Index variant) { return bytes_.data() + variant * row_bytes(); }

  In<std::uint8_t> packed(Range variants, Bytes&) const override {
    return In<std::uint8_t>::row_major(bytes_.data(), n_variants(), row_bytes())
        .row_range(variants.first, variants.count);
  }

 private:
  Matrix<std::uint8_t> bytes_;
};

// How many of some people have each kind of call.
struct CallCounts {
  Index two_copies = 0, one_copy = 0, no_copy = 0;
};

template <Isa isa>
struct CallKernels {
  // `people` is laid out like the calls, with the lower of a person's two bits set if they count.
  // Zeros fill it up to a multiple of `slack_bytes`.
  static CallCounts count(const std::uint8_t* calls, std::span<const std::uint64_t> people);

  // Packs a variant's numbers of copies, which are 0, 1, 2, or −9 for a missing call.
  static void pack(const std::int8_t* copies, Index n_people, std::uint8_t* calls);
};

}  // namespace hebbpca
