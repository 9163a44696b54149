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

}  // namespace

Dosages::Dosages(const StoredArray& X, std::vector<Index> variants, std::vector<Index> people)
    : Genotypes(layout_of(X, std::ssize(variants), std::ssize(people))),
      X_(X),
      variants_(std::move(variants)),
      people_(std::move(people)) {}

void Dosages::read(Range variants, Range people, View<double> G) const {
  const auto cast = with_active_isa([](auto isa) { return &CastKernels<isa.value, double>::cast; });
  for_each_run(people_, people, [&](Range cols, Range stored_cols) {
    const View<double> band = G.col_range(cols.first - people.first, cols.count);
    for_each_run(variants_, variants, [&](Range rows, Range stored_rows) {
      cast(X_.tile(stored_rows, stored_cols),
           band.row_range(rows.first - variants.first, rows.count));
    });
  });
  values_read += variants.count * people.count;
}

template <class Body>
void Dosages::for_each_strip(Workers& workers, Body body) const {
  // A patch uses whole cache lines in either order, and its people start on a byte of calls.
  constexpr Index height = 64, width = 256;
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
    for (std::size_t j = 0; std::cmp_less(j, people.count); ++j) {
      const double g = values[j];
      bytes[j / 4] |= (is_genotype(g) ? code_of[static_cast<int>(g)] : no_call) << 2 * (j % 4);
    }
  });
  return calls;
}

}  // namespace hebbpca
