// The scatter of sparse rows, at one multiply-add for each two entries that share a row.
//
// A row at a time, those additions would fall all over an n×n matrix. So the entries of many rows
// are first listed by column. One column of the sums then stays in the nearest cache while all of
// its pairs are added (Gustavson 1978). Each column belongs to one thread, so there is one matrix
// at any number of threads.
#include <atomic>
#include <numeric>

#include "linalg/tall.hpp"
#include "operators/long_sums.hpp"
#include "operators/sparse.hpp"

namespace hebbpca {
namespace {

// Enough entries to pay for a visit to every column of the sums, and few enough for the L3 cache.
constexpr Index slab_entries = Index{1} << 18;

// Some rows' entries, times √w, that can be reached by column too.
struct Slab {
  // An entry, and the end of its row
  struct Tail {
    std::uint32_t first, end;
  };

  std::vector<std::int32_t> columns;
  Vector values;
  std::vector<std::uint32_t> row_ends;
  std::vector<Tail> tails;              // in the order of their first entries' columns
  std::vector<std::uint32_t> tails_of;  // column j's are tails_of[j] to tails_of[j + 1]
  Vector sums;                          // Σw·e for each column

  void read(const SparseDecoder& decoder, RowWeights weights, Range rows) {
    columns.clear();
    values.clear();
    row_ends.clear();
    sums.assign(decoder.width(), 0);
    LongSums long_sums(sums.data(), decoder.width(), 32.0 * decoder.width());
    decoder.for_each_block(rows, [&](const CsrBlock& block) {
      const Index before = std::ssize(values), count = block.starts[block.rows.count];
      long_sums.before(count);
      columns.insert(columns.end(), block.columns, block.columns + count);
      values.resize(before + count);
      for (Index i = 0; i < block.rows.count; ++i) {
        const double w = weights[block.rows.first + i], root = weights.root(block.rows.first + i);
        for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) {
          values[before + e] = root * block.values[e];
          sums[block.columns[e]] += w * block.values[e];
        }
        row_ends.push_back(before + block.starts[i + 1]);
      }
    });
    long_sums.finish();
    list_by_column();
  }

  // A counting sort. Each column's cursor ends where the next column's tails begin.
  void list_by_column() {
    tails_of.assign(sums.size() + 2, 0);
    for (const Index j : columns) ++tails_of[j + 2];
    std::partial_sum(tails_of.begin(), tails_of.end(), tails_of.begin());
    tails.resize(columns.size());
    std::uint32_t* const cursors = &tails_of[1];
    std::uint32_t e = 0;
    for (const std::uint32_t end : row_ends)
      for (; e < end; ++e) tails[cursors[columns[e]]++] = {e, end};
  }

  // Adds each of column j's entries times the rest of its row, and half of its square.
  void add_pairs(Index j, double* to, LongSums& long_sums) const {
    constexpr Index ahead = 4;  // tails lie far apart, so they are fetched early
    const std::int32_t* const column_of = columns.data();
    const double* const value_of = values.data();
    for (Index t = tails_of[j], last = Index{tails_of[j + 1]} - 1; t <= last; ++t) {
      const Index upcoming = tails[std::min(t + ahead, last)].first;
      __builtin_prefetch(column_of + upcoming);
      __builtin_prefetch(value_of + upcoming);
      long_sums.before(1);
      const double pulled = value_of[tails[t].first];
      to[j] += 0.5 * pulled * pulled;
      const Index end = tails[t].end;
      Index e = tails[t].first + 1;
      for (; e + 1 < end; e += 2) {
        to[column_of[e]] += pulled * value_of[e];
        to[column_of[e + 1]] += pulled * value_of[e + 1];
      }
      if (e < end) to[column_of[e]] += pulled * value_of[e];
    }
  }
};

// Σw·eeᵀ = T + Tᵀ, in whatever order a row's entries are, and s = Σw·e.
struct PairSums {
  Matrix<double> T;
  Vector s;
};

PairSums sum_pairs(const SparseRows& rows, const SparseDecoder& decoder, Workers& workers,
                   int n_parts) {
  const Index n = decoder.width();
  PairSums sums{zeros(workers, n, n), Vector(n)};
  std::vector<LongSums> long_columns;
  long_columns.reserve(n);
  for (Index j = 0; j < n; ++j) long_columns.emplace_back(sums.T.col(j), n, 256 + 8.0 * n);
  LongSums long_s(sums.s.data(), n, 1);

  const Index entries = rows.entries() + std::ssize(decoder.full_columns()) * rows.X.rows;
  const int n_slabs = round_up(ceil_div(entries, slab_entries), n_parts);
  std::vector<Slab> slabs(n_parts);
  for (int first = 0; first < n_slabs; first += n_parts) {
    workers.run(n_parts, [&](int part) {
      slabs[part].read(decoder, rows.weights, rows.X.share_of_rows(first + part, n_slabs));
    });
    // Whichever thread is free takes the next column. Its sums are added in one order regardless.
    std::atomic<Index> next = 0;
    workers.run(n_parts, [&](int) {
      for (Index j = next++; j < n; j = next++) {
        checkpoint();
        for (const Slab& slab : slabs) slab.add_pairs(j, sums.T.col(j), long_columns[j]);
        if (first + n_parts == n_slabs) long_columns[j].finish();
      }
    });
    long_s.before(1);
    for (const Slab& slab : slabs)
      for (Index j = 0; j < n; ++j) sums.s[j] += slab.sums[j];
  }
  long_s.finish();
  return sums;
}

}  // namespace

// Σw(e − δ)(e − δ)ᵀ = Σw·eeᵀ − δsᵀ − (s − δΣw)δᵀ
Matrix<double> SparseOperator::scatter_by_pairs() {
  const Index n = n_features_;
  PairSums sums = sum_pairs(*rows_, decoder_, workers_, workers_.threads_for(pair_flops(), n));
  Matrix<double>& S = sums.T;
  const double weight = weights_.sum({0, n_rows_});
  const Vector &s = sums.s, &delta = decoder_.offset(), &gain = frame_.gain;

  constexpr Index strip = 16;  // columns, so that a row of them fills its cache lines
  const int n_parts = workers_.parts_for(16.0 * n * n, n);
  workers_.run(n_parts, [&](int part) {
    const Range band = band_of(n, part, n_parts);
    for (Index first = band.first; first < band.end(); first += strip) {
      checkpoint();
      for (Index i = first; i < n; ++i)
        for (Index j = first; j < std::min({first + strip, band.end(), i + 1}); ++j) {
          const double offsets = delta[i] * s[j] + (s[i] - delta[i] * weight) * delta[j];
          S(i, j) = S(j, i) = (S(i, j) + S(j, i) - offsets) * gain[i] * gain[j];
        }
    }
  });
  return std::move(S);
}

}  // namespace hebbpca
