// Dosages: genotypes that may be fractions.
#pragma once

#include "rows/calls.hpp"

namespace hebbpca {

class Dosages : public Genotypes {
 public:
  using Genotypes::Genotypes;

  std::vector<VariantSums> sums(std::span<const bool> is_founder, Workers& workers) const final;
  void standardize(Range variants, Range people, const VariantScales& scales,
                   View<double> Z) const final;

  // The same genotypes in two bits each. A fraction is rounded to the nearest call.
  std::shared_ptr<CallsInMemory> as_calls(Workers& workers) const;

  // A copy of some variants in float32, which holds a .pgen's dosages exactly.
  std::shared_ptr<Dosages> in_memory(std::span<const Index> variants, Workers& workers) const;

 private:
  // Writes the values into G, whose rows are contiguous. NaN or −127 is missing.
  virtual void decode(Range variants, Range people, View<double> G) const = 0;

  // The same, counted.
  void read(Range variants, Range people, View<double> G) const;

  // Calls body(variant, some people, their values) to cover all, each variant in one thread.
  template <class Body>
  void for_each_strip(Workers& workers, Body body) const;
};

// In an array of any type.
class DosageArray : public Dosages {
 public:
  // X has a row for each variant. `variants` and `people` choose among its rows and columns.
  DosageArray(const StoredArray& X, std::vector<Index> variants, std::vector<Index> people);

 private:
  void decode(Range variants, Range people, View<double> G) const override;

  StoredArray X_;
  std::vector<Index> variants_, people_;
};

}  // namespace hebbpca
