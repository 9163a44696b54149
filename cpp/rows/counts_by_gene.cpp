// The sums over each gene's entries from which the variable genes are chosen.
#include <cmath>

#include "rows/counts_kernels.hpp"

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

// "Terms" take a line, as its length and its entry_at(e), and give a function from e to Addends.
// These are the terms y(entry) and its square.
template <class Function>
auto terms_of(Function y) {
  return [y](Index, auto entry_at) {
    return [y, entry_at](Index e) {
      const double value = y(entry_at(e));
      return Addends{value, value * value};
    };
  };
}

// Square roots are slow one at a time, so these terms are computed for a whole line at once.
class ResidualTerms {
 public:
  ResidualTerms(std::span<const double> totals, std::span<const double> shares, double theta,
                double bound)
      : totals_(totals), shares_(shares), theta_(theta), bound_(bound) {}

  auto operator()(Index count, auto entry_at) {
    if (std::ssize(room_) < 3 * count) room_.resize(3 * count);
    double *const x = room_.data(), *const y = x + count, *const squares = y + count;
    for (Index e = 0; e < count; ++e) {
      const Entry entry = entry_at(e);
      x[e] = entry.x;
      y[e] = totals_[entry.cell] * shares_[entry.gene_by_batch];
    }
    with_active_isa([&](auto isa) {
      CountKernels<isa.value>::residual_terms(x, y, squares, count, theta_, bound_);
    });
    return [y, squares](Index e) { return Addends{y[e], squares[e]}; };
  }

 private:
  std::span<const double> totals_, shares_;
  double theta_, bound_;
  Vector room_;
};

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
    Terms own_terms = terms;
    const auto add_line = [&](Index line, Index count, auto entry_at) {
      const auto addends_at = own_terms(count, entry_at);
      for_each_entry(line, count, [=, sums = own.sums.data()](Index e) {
        const Addends addends = addends_at(e);
        double* const to = sums + 2 * entry_at(e).gene_by_batch;
        to[0] += addends.y;
        to[1] += addends.square;
      });
    };
    DistinctEntries distinct(X_.cols);
    for_each_block(part, n_parts, [&](const CsrBlock& block) {
      own.has_negative |= any_negative(block);
      for (Index i = 0, line = block.rows.first; i < block.rows.count; ++i, ++line) {
        const CsrLine entries = distinct.of(line_of(block, i));
        if (by_gene_) {
          for (Index e = 0; e < entries.count; ++e)
            own.cell_totals[entries.indices[e]] += entries.values[e];
          add_line(line, entries.count, [=](Index e) {
            const Index cell = entries.indices[e];
            return Entry{entries.values[e], cell, batches.of_cell[cell] * width + line, 0};
          });
        } else {
          const double total = own.cell_totals[line] = sum_of(entries.values, entries.count);
          const double per_line = total > 0 ? 1 / total : 0;
          add_line(line, entries.count, [=, first = batches.of_cell[line] * width](Index e) {
            return Entry{entries.values[e], line, first + entries.indices[e], per_line};
          });
        }
      }
    });
    return own;
  };
  return workers.reduce(n_parts, sum_part, add_up);
}

GeneSums CountLines::sum_values(Batches batches, double log_of_base, Workers& workers) const {
  if (log_of_base == 0) return sum_genes(batches, workers, terms_of([](Entry e) { return e.x; }));
  return sum_genes(batches, workers,
                   terms_of([=](Entry e) { return std::expm1(e.x * log_of_base); }));
}

GeneSums CountLines::sum_shares(Batches batches, std::span<const double> totals,
                                Workers& workers) const {
  if (!by_gene_)
    return sum_genes(batches, workers, terms_of([](Entry e) { return e.x * e.per_line; }));
  const auto share = [=](Entry e) { return totals[e.cell] > 0 ? e.x * (1 / totals[e.cell]) : 0; };
  return sum_genes(batches, workers, terms_of(share));
}

GeneSums CountLines::sum_capped(Batches batches, std::span<const double> ceilings,
                                Workers& workers) const {
  return sum_genes(batches, workers,
                   terms_of([=](Entry e) { return std::min(e.x, ceilings[e.gene_by_batch]); }));
}

GeneSums CountLines::sum_residuals(Batches batches, std::span<const double> totals,
                                   std::span<const double> shares, double theta, double bound,
                                   Workers& workers) const {
  return sum_genes(batches, workers, ResidualTerms(totals, shares, theta, bound));
}

}  // namespace hebbpca
