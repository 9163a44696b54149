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

  std::vector<VariantSums> sums(std::span<const bool> is_founder, Workers& workers) const final;
  void standardize(Range variants, Range people, const VariantScales& scales,
                   View<double> Z) const final;

  // The same, rounded to T.
  template <class T>
  void decode(Range variants, Range people, const VariantScales& scales, View<T> Z) const;
};

class CallsInMemory : public Calls {
 public:
  // Every call starts as code 0.
  CallsInMemory(Index variants, Index people)
      : Calls(variants, people), bytes_(variants * row_bytes() + slack_bytes) {}

  std::uint8_t* row(Index variant) { return bytes_.data() + variant * row_bytes(); }

  In<std::uint8_t> packed(Range variants, Bytes&) const override {
    return In<std::uint8_t>::row_major(bytes_.data(), n_variants(), row_bytes())
        .row_range(variants.first, variants.count);
  }

 private:
  Bytes bytes_;
};

std::shared_ptr<CallsInMemory> copy_to_memory(const Calls& calls, Workers& workers);

// How many of some people have each kind of call.
struct CallCounts {
  Index two_copies = 0, one_copy = 0, no_copy = 0;
};

template <Isa isa>
struct CountKernels {
  // `people` is laid out like the calls, with the lower of a person's two bits set if they count.
  static CallCounts count(const std::uint8_t* calls, std::span<const std::uint64_t> people);
};

}  // namespace hebbpca
