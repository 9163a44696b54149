// The moments of sparse rows. A column that is not full is summed about the value of its zeros,
// which is within a deviation of its mean. A full column is summed about one of its own values,
// and, if that lay far out, again about the mean that this gives.
#include <utility>

#include "operators/long_sums.hpp"
#include "operators/moments.hpp"

namespace hebbpca {
namespace {

// What is summed for each column, in the rows of a matrix.
enum Sum : Index { entries, squares, gap_weights, n_sums };

struct Part {
  Matrix<double> sums;
  Vector magnitude;

  void add(const Part& other, Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j) {
      for (Index sum = 0; sum < n_sums; ++sum) sums(sum, j) += other.sums(sum, j);
      magnitude[j] = std::max(magnitude[j], other.magnitude[j]);
    }
  }
};

Part sum_entries(const SparseDecoder& decoder, RowWeights weights, Range rows, bool has_gaps) {
  const Index n = decoder.width();
  Part part{Matrix<double>(n_sums, n), Vector(n)};
  LongSums long_sums(part.sums.data(), part.sums.size(), 32.0 * n);
  Vector row(n);  // adds up entries that repeat a column
  decoder.for_each_block(rows, [&](const CsrBlock& block) {
    long_sums.before(block.starts[block.rows.count]);
    for (Index i = 0; i < block.rows.count; ++i) {
      const double w = weights[block.rows.first + i];
      for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e)
        row[block.columns[e]] += block.values[e];
      for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) {
        const Index j = block.columns[e];
        const double entry = std::exchange(row[j], 0);
        if (has_gaps && std::isnan(entry)) {
          part.sums(gap_weights, j) += w;
          continue;
        }
        part.sums(entries, j) += w * entry;
        part.sums(squares, j) += w * entry * entry;
        part.magnitude[j] = std::max(part.magnitude[j], std::abs(entry + decoder.origin()[j]));
      }
    }
  });
  long_sums.finish();
  return part;
}

Moments moments_about(const SparseRows& rows, const SparseDecoder& decoder, bool has_gaps,
                      Workers& workers) {
  const Index n = decoder.width();
  const int n_parts = rows.summing_parts(workers, 4 * n);  // new memory for each costs that much
  const auto sum_of = [&](int part) {
    return sum_entries(decoder, rows.weights, rows.X.share_of_rows(part, n_parts), has_gaps);
  };
  Part all = workers.reduce(n_parts, sum_of, n, 64.0 * n, std::mem_fn(&Part::add));

  Moments total = Moments::none(n);
  total.rows = rows.X.rows;
  total.weight = rows.weights.sum({0, total.rows});
  total.magnitude = std::move(all.magnitude);
  for (Index j = 0; j < n; ++j) {
    total.mean[j] = all.sums(entries, j);
    total.scatter[j] = all.sums(squares, j);
    const double observed = total.weight - all.sums(gap_weights, j);
    total.observed[j] = observed > 1e-12 * total.weight ? observed : 0;  // less is rounding
  }
  total.unshift(decoder.origin());
  return total;
}

}  // namespace

Moments moments_of(const SparseRows& rows, const Decoding& decoding, Workers& workers) {
  const bool has_gaps = decoding.leaves_gaps();
  Vector shift(decoding.width(rows.X.cols));
  const SparseDecoder unshifted(rows, decoding, shift);
  const std::vector<std::int32_t>& full = unshifted.full_columns();
  if (full.empty()) return moments_about(rows, unshifted, has_gaps, workers);

  unshifted.for_each_block({rows.weights.heaviest({0, rows.X.rows}), 1}, [&](const CsrBlock& row) {
    for (Index slot = 0; slot < std::ssize(full); ++slot)
      if (std::isfinite(row.values[slot])) shift[full[slot]] = row.values[slot];
  });
  Moments rough = moments_about(rows, SparseDecoder(rows, decoding, shift), has_gaps, workers);
  const auto is_finite = [](double mean) { return std::isfinite(mean); };
  if (!std::ranges::all_of(rough.mean, is_finite)) return rough;
  const auto was_near = [&](Index j) {  // within 4 deviations, which costs the scatter 4 bits
    return std::pow(rough.mean[j] - shift[j], 2) * rough.observed[j] <= 16 * rough.scatter[j];
  };
  if (std::ranges::all_of(full, was_near)) return rough;
  return moments_about(rows, SparseDecoder(rows, decoding, rough.mean), has_gaps, workers);
}

}  // namespace hebbpca
