// The sums over each gene's entries from which the variable genes are chosen.
#include <cmath>

#include "rows/counts.hpp"

namespace hebbpca {
namespace {

struct Entry {
  double x;
  Index cell, gene_by_batch;
  double per_line;  // 1 / the total of the entry's line, or 0 if that is not positive
};

struct Addends {
  double y, square;
};

Addends with_square(double y) { return {y, y * y}; }

// A line's entries, with those that repeat an index added up. A sorted line is not copied.
class DistinctEntries {
 public:
  explicit DistinctEntries(Index line_length) : repeats_(line_length) {}

  CsrLine of(CsrLine line) {
    if (RepeatAdder::ascend(line.indices, line.count)) return line;
    indices_.assign(line.indices, line.indices + line.count);
    values_.assign(line.values, line.values + line.count);
    const Index count = repeats_.add_up(indices_.data(), values_.data(), line.count);
    return {indices_.data(), values_.data(), count};
  }

 private:
  RepeatAdder repeats_;
  std::vector<std::int32_t> indices_;
  Vector values_;
};

void add_up(GeneSums& total, const GeneSums& part) {
  for (Index k = 0; k < total.sums.size(); ++k) total.sums.data()[k] += part.sums.data()[k];
  for (std::size_t i = 0; i < total.cell_totals.size(); ++i)
    total.cell_totals[i] += part.cell_totals[i];
  total.has_negative |= part.has_negative;
}

}  // namespace

template <class Terms>
GeneSums CountLines::sum_genes(Batches batches, Workers& workers, Terms terms) const {
  const Index width = n_genes(), length = batches.count * width;
  const int n_parts = parts_for(workers, length + n_cells());
  const auto sum_part = [&](int part) {
    GeneSums own{Matrix<double>(2, length), Vector(n_cells())};
    const auto add = [terms, sums = own.sums.data()](Entry entry) {
      const Addends addends = terms(entry);
      sums[2 * entry.gene_by_batch] += addends.y;
      sums[2 * entry.gene_by_batch + 1] += addends.square;
    };
    DistinctEntries distinct(X_.cols);
    for_each_block(part, n_parts, [&](const CsrBlock& block) {
      own.has_negative |= any_negative(block);
      for (Index i = 0, line = block.rows.first; i < block.rows.count; ++i, ++line) {
        const auto [indices, values, count] = distinct.of(line_of(block, i));
        if (by_gene_) {
          for (Index e = 0; e < count; ++e) {
            own.cell_totals[indices[e]] += values[e];
            add({values[e], indices[e], batches.of_cell[indices[e]] * width + line, 0});
          }
        } else {
          const double total = own.cell_totals[line] = sum_of(values, count);
          const double per_line = total > 0 ? 1 / total : 0;
          const Index first = batches.of_cell[line] * width;
          for (Index e = 0; e < count; ++e) add({values[e], line, first + indices[e], per_line});
        }
      }
    });
    return own;
  };
  return workers.reduce(n_parts, sum_part, add_up);
}

GeneSums CountLines::sum_values(Batches batches, double log_of_base, Workers& workers) const {
  if (log_of_base == 0)
    return sum_genes(batches, workers, [](Entry e) { return with_square(e.x); });
  return sum_genes(batches, workers,
                   [=](Entry e) { return with_square(std::expm1(e.x * log_of_base)); });
}

GeneSums CountLines::sum_shares(Batches batches, std::span<const double> totals,
                                Workers& workers) const {
  if (!by_gene_)
    return sum_genes(batches, workers, [](Entry e) { return with_square(e.x * e.per_line); });
  return sum_genes(batches, workers, [=](Entry e) {
    return with_square(totals[e.cell] > 0 ? e.x * (1 / totals[e.cell]) : 0);
  });
}

GeneSums CountLines::sum_capped(Batches batches, std::span<const double> ceilings,
                                Workers& workers) const {
  return sum_genes(batches, workers,
                   [=](Entry e) { return with_square(std::min(e.x, ceilings[e.gene_by_batch])); });
}

GeneSums CountLines::sum_residuals(Batches batches, std::span<const double> totals,
                                   std::span<const double> shares, double theta, double bound,
                                   Workers& workers) const {
  return sum_genes(batches, workers, [=, per_theta = 1 / theta](Entry e) {
    const double mu = totals[e.cell] * shares[e.gene_by_batch];
    const double gain = mu > 0 ? 1 / std::sqrt(mu + mu * mu * per_theta) : 0;
    const double y = std::max(std::min((e.x - mu) * gain, bound), -bound);
    const double of_zero = std::max(-mu * gain, -bound);
    return Addends{y - of_zero, y * y - of_zero * of_zero};
  });
}

}  // namespace hebbpca
