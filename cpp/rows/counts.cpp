#include "rows/counts.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cmath>

namespace hebbpca {
namespace {

constexpr double flops_per_entry = 32;  // about a nanosecond

// Several running sums, so that each addition need not wait for the last.
double sum_of(const double* values, Index count) {
  constexpr Index n_sums = 8;
  double sums[n_sums] = {}, total = 0;
  Index e = 0;
  for (; e + n_sums <= count; e += n_sums)
    for (Index k = 0; k < n_sums; ++k) sums[k] += values[e + k];
  for (; e < count; ++e) total += values[e];
  for (const double sum : sums) total += sum;
  return total;
}

bool any_negative(const double* values, Index count) {
  std::uint64_t bits = 0;  // the sign bits are quick to gather, but −0 has one too
  for (Index e = 0; e < count; ++e) bits |= std::bit_cast<std::uint64_t>(values[e]);
  return (bits >> 63) != 0 && std::any_of(values, values + count, [](double x) { return x < 0; });
}

// One thread's share of CountLines::choose.
class Chooser {
 public:
  Chooser(std::span<const std::int32_t> places, Index line_length)
      : places_(places), is_chosen_(places.size()), repeats_(line_length) {
    for (std::size_t j = 0; j < places.size(); ++j) is_chosen_[j] = places[j] >= 0;
    chooses_any_ = std::ranges::any_of(places, [](std::int32_t place) { return place >= 0; });
  }

  void add_cell(const std::int32_t* genes, const double* values, Index count) {
    if (!chooses_any_) return chosen.lengths.push_back(0);
    if (std::ssize(found_) < count) found_.resize(count);
    // Whether a gene is chosen cannot be predicted, so this loop has no branch.
    Index* const found = found_.data();
    const std::uint8_t* const is_chosen = is_chosen_.data();
    Index n_found = 0;
#pragma GCC unroll 4
    for (Index e = 0; e < count; ++e) {
      found[n_found] = e;
      n_found += is_chosen[genes[e]];
    }
    const Index first = add_line(n_found, genes, values, [&](Index k) { return found[k]; });
    for (Index e = first; e < std::ssize(chosen.indices); ++e)
      chosen.indices[e] = places_[chosen.indices[e]];
  }

  void add_gene(Index gene, const std::int32_t* cells, const double* values, Index count) {
    add_line(is_chosen_[gene] ? count : 0, cells, values, [](Index k) { return k; });
  }

  ChosenEntries chosen;

 private:
  // Appends the entries entry(0) to entry(count − 1), and returns where they begin.
  template <class Entry>
  Index add_line(Index count, const std::int32_t* indices, const double* values, Entry entry) {
    const Index first = std::ssize(chosen.indices);
    chosen.indices.resize(first + count);
    chosen.values.resize(first + count);
    std::int32_t* const new_indices = chosen.indices.data() + first;
    double* const new_values = chosen.values.data() + first;
    Index length = 0;
    for (Index k = 0; k < count; ++k) {
      new_indices[length] = indices[entry(k)];
      new_values[length] = values[entry(k)];
      length += new_values[length] != 0;
    }
    length = repeats_.add_up(new_indices, new_values, length);
    chosen.indices.resize(first + length);
    chosen.values.resize(first + length);
    chosen.lengths.push_back(length);
    return first;
  }

  std::span<const std::int32_t> places_;
  std::vector<std::uint8_t> is_chosen_;  // a byte each, so that all genes fit in the L1 cache
  bool chooses_any_ = false;
  RepeatAdder repeats_;
  std::vector<Index> found_;
};

}  // namespace

CountLines::CountLines(const CsrMatrix& lines, bool by_gene) : X_(lines), by_gene_(by_gene) {
  X_.check_starts();
}

// A part may keep sums as long as a line, so there are no more parts than the entries pay for.
int CountLines::parts_for(const Workers& workers) const {
  return workers.parts_for(flops_per_entry * X_.nonzeros(), 1 + X_.nonzeros() / X_.cols);
}

void CountLines::for_each_block(int part, int n_parts, const BlockVisitor& visit) const {
  for_each_block_of(X_, X_.share_of_rows(part, n_parts), 0, [&](const CsrBlock& block) {
    X_.check_columns(block.rows);
    visit(block);
  });
}

Choice CountLines::choose(std::span<const std::int32_t> places, Workers& workers) const {
  const int n_parts = parts_for(workers);
  Choice choice{Vector(n_cells()), false, std::vector<ChosenEntries>(n_parts)};
  std::atomic<bool> has_negative = false;
  const Index n_shared = by_gene_ ? n_cells() : 0;  // the totals that all the parts add to
  Vector shared_totals = workers.reduce_arrays(n_parts, n_shared, [&](int part) {
    Chooser chooser(places, X_.cols);
    Vector own_totals(n_shared);
    for_each_block(part, n_parts, [&](const CsrBlock& block) {
      if (any_negative(block.values, block.starts[block.rows.count])) has_negative = true;
      for (Index i = 0, line = block.rows.first; i < block.rows.count; ++i, ++line) {
        const std::int32_t* indices = block.columns + block.starts[i];
        const double* values = block.values + block.starts[i];
        const Index count = block.starts[i + 1] - block.starts[i];
        if (by_gene_) {
          for (Index e = 0; e < count; ++e) own_totals[indices[e]] += values[e];
          chooser.add_gene(line, indices, values, count);
        } else {
          choice.totals[line] = sum_of(values, count);
          chooser.add_cell(indices, values, count);
        }
      }
    });
    choice.parts[part] = std::move(chooser.chosen);
    return own_totals;
  });
  if (by_gene_) choice.totals = std::move(shared_totals);
  choice.has_negative = has_negative;
  return choice;
}

Matrix<double> CountLines::sum_genes(std::span<const double> divisors, double log_of_base,
                                     Workers& workers) const {
  Vector factors(divisors.size());
  for (std::size_t cell = 0; cell < divisors.size(); ++cell) factors[cell] = 1 / divisors[cell];
  const int n_parts = parts_for(workers);
  return workers.reduce_arrays(n_parts, 2 * n_genes(), [&](int part) {
    Matrix<double> sums(2, n_genes());
    double* const own = sums.data();
    const auto add = [&](Index cell, Index gene, double x) {
      const double y = log_of_base == 0 ? x * factors[cell] : std::expm1(x * log_of_base);
      own[2 * gene] += y;
      own[2 * gene + 1] += y * y;
    };
    RepeatAdder repeats(X_.cols);
    std::vector<std::int32_t> indices;
    Vector values;
    for_each_block(part, n_parts, [&](const CsrBlock& block) {
      for (Index i = 0, line = block.rows.first; i < block.rows.count; ++i, ++line) {
        indices.assign(block.columns + block.starts[i], block.columns + block.starts[i + 1]);
        values.assign(block.values + block.starts[i], block.values + block.starts[i + 1]);
        const Index count = repeats.add_up(indices.data(), values.data(), std::ssize(values));
        if (by_gene_)
          for (Index e = 0; e < count; ++e) add(indices[e], line, values[e]);
        else
          for (Index e = 0; e < count; ++e) add(line, indices[e], values[e]);
      }
    });
    return sums;
  });
}

template <class T>
void normalize_counts(const CsrMatrix& cells, T* values, std::span<const double> divisors,
                      bool takes_log, Workers& workers) {
  cells.check_starts();
  const int n_parts = workers.parts_for(4 * flops_per_entry * cells.nonzeros(), cells.rows);
  workers.run(n_parts, [&](int part) {
    const Range own = cells.share_of_rows(part, n_parts);
    for (Index cell = own.first; cell < own.end(); ++cell) {
      if (cell % 256 == 0) checkpoint();
      const auto normalized = [&](double x) {
        return static_cast<T>(takes_log ? std::log1p(x / divisors[cell]) : x / divisors[cell]);
      };
      // Most counts are small integers, so a cell needs few logarithms. 0 stands for "not yet".
      std::array<T, 32> known{};
      for (Index e = cells.starts[cell], end = cells.starts[cell + 1]; e < end; ++e) {
        const T x = values[e];
        const int whole = x >= 0 && x < known.size() ? static_cast<int>(x) : 0;
        if (whole != x)
          values[e] = normalized(x);
        else
          values[e] = known[whole] != 0 ? known[whole] : (known[whole] = normalized(x));
      }
    }
  });
}

template void normalize_counts(const CsrMatrix&, float*, std::span<const double>, bool, Workers&);
template void normalize_counts(const CsrMatrix&, double*, std::span<const double>, bool, Workers&);

}  // namespace hebbpca
