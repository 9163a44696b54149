#include "rows/counts.hpp"

#include <atomic>
#include <bit>

namespace hebbpca {
namespace {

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

  Lines chosen;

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

// Several running sums, so that each addition need not wait for the last.
double CountLines::sum_of(const double* values, Index count) {
  constexpr Index n_sums = 8;
  double sums[n_sums] = {}, total = 0;
  Index e = 0;
  for (; e + n_sums <= count; e += n_sums)
    for (Index k = 0; k < n_sums; ++k) sums[k] += values[e + k];
  for (; e < count; ++e) total += values[e];
  for (const double sum : sums) total += sum;
  return total;
}

bool CountLines::any_negative(const CsrBlock& block) {
  const std::span values(block.values, block.starts[block.rows.count]);
  std::uint64_t bits = 0;  // the sign bits are quick to gather, but −0 has one too
  for (const double x : values) bits |= std::bit_cast<std::uint64_t>(x);
  return (bits >> 63) != 0 && std::ranges::any_of(values, [](double x) { return x < 0; });
}

// Each part keeps sums of its own, so there are no more parts than the entries pay for.
int CountLines::parts_for(const Workers& workers, Index length_of_sums) const {
  constexpr double flops_per_entry = 32;  // about a nanosecond
  return workers.threads_for(flops_per_entry * X_.nonzeros(), 1 + X_.nonzeros() / length_of_sums);
}

void CountLines::for_each_block(int part, int n_parts, const BlockVisitor& visit) const {
  for_each_block_of(X_, X_.share_of_rows(part, n_parts), 0, [&](const CsrBlock& block) {
    X_.check_columns(block.rows);
    visit(block);
  });
}

Choice CountLines::choose(std::span<const std::int32_t> places, Workers& workers) const {
  const int n_parts = parts_for(workers, X_.cols);
  std::vector<Lines> parts(n_parts);
  std::atomic<bool> has_negative = false;
  Vector along_lines(X_.rows);
  Vector across_lines = workers.reduce_arrays(n_parts, X_.cols, [&](int part) {
    Chooser chooser(places, X_.cols);
    Vector across(X_.cols);
    for_each_block(part, n_parts, [&](const CsrBlock& block) {
      if (any_negative(block)) has_negative = true;
      for (Index i = 0, line = block.rows.first; i < block.rows.count; ++i, ++line) {
        const CsrLine entries = line_of(block, i);
        const auto [indices, values, count] = entries;
        along_lines[line] = sum_of(values, count);
        for_each_entry(line, count, [entries, sums = across.data()](Index e) {
          sums[entries.indices[e]] += entries.values[e];
        });
        if (by_gene_)
          chooser.add_gene(line, indices, values, count);
        else
          chooser.add_cell(indices, values, count);
      }
    });
    parts[part] = std::move(chooser.chosen);
    return across;
  });
  if (by_gene_) std::swap(along_lines, across_lines);
  return {std::move(along_lines), std::move(across_lines), has_negative, std::move(parts)};
}

}  // namespace hebbpca
