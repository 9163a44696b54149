// Genotypes as a PLINK file holds them: a row for each variant, and a column for each person.
// A genotype g counts a person's copies of the variant's first allele, from 0 to 2, or is missing.
#pragma once

#include <atomic>
#include <span>
#include <stdexcept>

#include "rows/dense_rows.hpp"

namespace hebbpca {

// z = (g − centre)·gain, and 0 where g is missing. Each vector has an entry a variant.
struct VariantScales {
  Vector centre, gain;
};

// Sums over the genotypes of one variant that are not missing.
struct VariantSums {
  double count = 0, sum = 0, squares = 0;  // over everyone
  double founder_count = 0, founder_sum = 0;
  double misfits = 0;    // values that are no genotype; they are in no sum
  double fractions = 0;  // genotypes that are not whole numbers
};

class Genotypes {
 public:
  explicit Genotypes(const DenseLayout& stored) : layout(stored) {}
  virtual ~Genotypes() = default;

  Index n_variants() const { return layout.rows; }
  Index n_people() const { return layout.cols; }

  // In one read. `is_founder` has an entry a person.
  virtual std::vector<VariantSums> sums(std::span<const bool> is_founder,
                                        Workers& workers) const = 0;

  // Writes the z of these variants and people into Z, whose rows are contiguous.
  virtual void standardize(Range variants, Range people, const VariantScales& scales,
                           View<double> Z) const = 0;

  // The bytes that a pass reads from files
  virtual double bytes_from_files() const { return 0; }

  // How often all the genotypes have been read so far. Another thread may ask, for a progress bar.
  double passes() const { return 1.0 * values_read / n_variants() / n_people(); }

  const DenseLayout layout;
  mutable std::atomic<Index> values_read = 0;

 protected:
  // Each variant's place in this list of some of them, or −1.
  std::vector<Index> places_in(std::span<const Index> variants) const {
    std::vector<Index> places(n_variants(), -1);
    for (Index place = 0; place < std::ssize(variants); ++place) places[variants[place]] = place;
    return places;
  }
};

// The rows z, for the dense operator.
class StandardizedGenotypes : public DenseRows {
 public:
  StandardizedGenotypes(std::shared_ptr<const Genotypes> genotypes, VariantScales variant_scales)
      : DenseRows(genotypes->layout),
        scales(std::move(variant_scales)),
        genotypes_(std::move(genotypes)) {}

  In<float> tile(Range, Range, Matrix<float>&) const override {
    throw std::logic_error("standardized genotypes do not fit float32");
  }

  In<double> tile(Range variants, Range people, Matrix<double>& scratch) const override {
    const View<double> Z = room_for_rows(scratch, variants.count, people.count);
    genotypes_->standardize(variants, people, scales, Z);
    return Z;
  }

  const VariantScales scales;

 private:
  std::shared_ptr<const Genotypes> genotypes_;
};

}  // namespace hebbpca
