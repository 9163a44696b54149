// Dosages: genotypes in an array of any type, which may be fractions. NaN or −127 is missing.
#pragma once

#include "rows/calls.hpp"

namespace hebbpca {

class Dosages : public Genotypes {
 public:
  // X has a row for each variant. `variants` and `people` choose among its rows and columns.
  Dosages(const StoredArray& X, std::vector<Index> variants, std::vector<Index> people);

  std::vector<VariantSums> sums(std::span<const bool> is_founder, Workers& workers) const override;
  void standardize(Range variants, Range people, const VariantScales& scales,
                   View<double> Z) const override;

  // The same genotypes in two bits each. They must all be whole numbers or missing.
  std::shared_ptr<CallsInMemory> as_calls(Workers& workers) const;

 private:
  // Writes the chosen values as they are stored into G, whose rows are contiguous.
  void read(Range variants, Range people, View<double> G) const;

  // Calls body(variant, some people, their values) to cover all, each variant in one thread.
  template <class Body>
  void for_each_strip(Workers& workers, Body body) const;

  StoredArray X_;
  std::vector<Index> variants_, people_;
};

}  // namespace hebbpca
