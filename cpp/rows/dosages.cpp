#include "rows/dosages.hpp"

#include <cmath>
#include <utility>

namespace hebbpca {
namespace {

bool is_missing(double g) { return std::isnan(g) || g == -127; }

// Sums of probabilities can be rounded to just past 0 or 2.
bool is_genotype(double g) { return g >= -1e-6 && g <= 2 + 1e-6; }

DenseLayout layout_of(const StoredArray& X, Index n_variants, Index n_people) {
  return {.rows = n_variants,
          .cols = n_people,
          .element_bytes = static_cast<double>(X.element_size),
          .is_column_major = std::abs(X.row_stride) < std::abs(X.col_stride)};
}

// Calls body(a range of `chosen`, the stored range that it stands for) for each unbroken run.
template <class Body>
void for_each_run(const std::vector<Index>& chosen, Range range, Body body) {
  for (Index first = range.first; first < range.end();) {
    Index count = 1;
    while (first + count < range.end() && chosen[first + count] == chosen[first] + count) ++count;
    body(Range{first, count}, Range{chosen[first], count});
    first += count;
  }
}

class DosagesInMemory : public Dosages {
 public:
  DosagesInMemory(Index variants, Index people)
      : Dosages({.rows = variants, .cols = people, .element_bytes = 4}),
        values_(Matrix<float>::uninitialized(people, variants)) {}

  float* row(Index variant) { return values_.col(variant); }

 private:
  void decode(Range variants, Range people, View<double> G) const override {
    for (Index i = 0; i < variants.count; ++i)
      std::copy_n(values_.col(variants.first + i) + people.first, people.count, G.row(i));
  }

  Matrix<float> values_;
};

}  // namespace

DosageArray::DosageArray(const StoredArray& X, std::vector<Index> variants,
                         std::vector<Index> people)
    : Dosages(layout_of(X, std::ssize(variants), std::ssize(people))),
      X_(X),
      variants_(std::move(variants)),
      people_(std::move(people)) {}

void DosageArray::decode(Range variants, Range people, View<double> G) const {
  const auto cast = with_active_isa([](auto isa) { return &CastKernels<isa.value, double>::cast; });
  for_each_run(people_, people, [&](Range cols, Range stored_cols) {
    const View<double> band = G.col_range(cols.first - people.first, cols.count);
    for_each_run(variants_, variants, [&](Range rows, Range stored_rows) {
      cast(X_.tile(stored_rows, stored_cols),
           band.row_range(rows.first - variants.first, rows.count));
    });
  });
}

void Dosages::read(Range variants, Range people, View<double> G) const {
  decode(variants, people, G);
  values_read += variants.count * people.count;
}

template <class Body>
void Dosages::for_each_strip(Workers& workers, Body body) const {
  // A patch of an array uses whole cache lines in either order, and its people start on a byte of
  // calls. A file is decoded in whole variants.
  const bool is_in_files = bytes_from_files() > 0;
  const Index width = is_in_files ? n_people() : 256;
  const Index height = std::clamp<Index>((1 << 17) / width, 1, 64);
  workers.split(n_variants(), 64.0 * n_variants() * n_people(), [&](Range share) {
    Matrix<double> scratch;
    const View<double> patch = room_for_rows(scratch, height, width);
    for (Index first = share.first; first < share.end(); first += height) {
      checkpoint();
      const Range variants{first, std::min(height, share.end() - first)};
      for (Index person = 0; person < n_people(); person += width) {
        const Range people{person, std::min(width, n_people() - person)};
        read(variants, people, patch);
        for (Index i = 0; i < variants.count; ++i) body(first + i, people, patch.row(i));
      }
    }
  });
}

std::vector<VariantSums> Dosages::sums(std::span<const bool> is_founder, Workers& workers) const {
  std::vector<VariantSums> result(n_variants());
  for_each_strip(workers, [&](Index variant, Range people, const double* values) {
    VariantSums sums = result[variant];
    for (Index j = 0; j < people.count; ++j) {
      const double g = values[j];
      if (!is_genotype(g)) {
        sums.misfits += is_missing(g) ? 0 : 1;
        continue;
      }
      const double founder = is_founder[people.first + j] ? 1 : 0;
      sums.count += 1;
      sums.sum += g;
      sums.squares += g * g;
      sums.founder_count += founder;
      sums.founder_sum += founder * g;
      if (g != static_cast<int>(g)) sums.fractions += 1;
    }
    result[variant] = sums;
  });
  return result;
}

void Dosages::standardize(Range variants, Range people, const VariantScales& scales,
                          View<double> Z) const {
  read(variants, people, Z);
  for (Index i = 0; i < variants.count; ++i) {
    const double centre = scales.centre[variants.first + i], gain = scales.gain[variants.first + i];
    for (double& g : std::span(Z.row(i), people.count)) g = is_missing(g) ? 0 : (g - centre) * gain;
  }
}

std::shared_ptr<CallsInMemory> Dosages::as_calls(Workers& workers) const {
  constexpr std::array<CallCode, 3> code_of{no_copy, one_copy, two_copies};
  auto calls = std::make_shared<CallsInMemory>(n_variants(), n_people());
  for_each_strip(workers, [&](Index variant, Range people, const double* values) {
    std::uint8_t* const bytes = calls->row(variant) + people.first / 4;
    std::fill_n(bytes, ceil_div(people.count, 4), 0);
    for (std::size_t j = 0; std::cmp_less(j, people.count); ++j) {
      const double g = values[j];
      bytes[j / 4] |= (is_genotype(g) ? code_of[(g > 0.5 ? 1 : 0) + (g > 1.5 ? 1 : 0)] : no_call)
                      << 2 * (j % 4);
    }
  });
  return calls;
}

std::shared_ptr<Dosages> Dosages::in_memory(std::span<const Index> variants,
                                            Workers& workers) const {
  auto kept = std::make_shared<DosagesInMemory>(std::ssize(variants), n_people());
  const std::vector<Index> places = places_in(variants);
  for_each_strip(workers, [&](Index variant, Range people, const double* values) {
    if (places[variant] >= 0)
      std::copy_n(values, people.count, kept->row(places[variant]) + people.first);
  });
  return kept;
}

}  // namespace hebbpca
