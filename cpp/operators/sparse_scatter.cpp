// Two rare entries that share a row cost one multiply-add. A row at a time, those additions would
// fall all over an n×n matrix. So the entries of many rows are first listed by column. One column
// of the sums then stays in the nearest cache while all of its pairs are added (Gustavson 1978).
// Each column belongs to one thread, so there is one such matrix at any number of threads.
//
// The common columns of those rows are a dense matrix A. BLAS gives AᵀA, and the listed entries
// times A give the products of rare columns with common ones.
#include "operators/sparse_scatter.hpp"

#include <atomic>
#include <numeric>

#include "linalg/blas.hpp"
#include "linalg/tall.hpp"
#include "operators/long_sums.hpp"
#include "operators/sparse_kernels.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {
namespace {

// Enough entries to pay for a visit to every column of the sums, and few enough for the L3 cache.
constexpr double slab_entries = 1 << 18;
constexpr double elements_per_entry = 4;   // so many elements of A count as one of those entries
constexpr Index most_common = 1024;        // columns, since each thread has its own AᵀA
constexpr double sparse_common_flops = 4;  // an entry times a common column, from a profile

// Some rows times √w: their common columns, and their other entries, by row and by column.
class Slab {
 public:
  Slab(const SparseDecoder& decoder, const ScatterPlan& plan, const std::vector<Index>& places)
      : decoder_(decoder), places_(places), n_common_(std::ssize(plan.common)) {}

  void read(RowWeights weights, Range rows) {
    row_ends_.clear();
    sums.assign(decoder_.width(), 0);
    LongSums long_sums(sums.data(), decoder_.width(), 32.0 * decoder_.width());
    const View<double> A = room_for_rows(dense_, rows.count, n_common_ + 1);
    Index end = 0;
    decoder_.for_each_block(rows, [&](const CsrBlock& block) {
      const Index count = block.starts[block.rows.count];
      long_sums.before(count);
      columns_.resize(end + count);
      values_.resize(end + count);
      for (Index i = 0, row = block.rows.first; i < block.rows.count; ++i, ++row) {
        const double w = weights[row], root = weights.root(row);
        double* const a = A.row(row - rows.first);
        std::fill_n(a, n_common_ + 1, 0.0);
        // Whether a column is common cannot be predicted, so there is no branch on it.
        for (Index e = block.starts[i], last = block.starts[i + 1]; e < last; ++e) {
          const std::int32_t j = block.columns[e];
          const double value = block.values[e];
          const Index place = places_[j];
          sums[j] += w * value;
          a[place] += root * value;
          columns_[end] = j;
          values_[end] = root * value;
          end += place == n_common_;
        }
        row_ends_.push_back(end);
      }
    });
    columns_.resize(end);
    long_sums.finish();
    list_by_column();
  }

  View<const double> common() const {
    return dense_.t().row_range(0, std::ssize(row_ends_)).col_range(0, n_common_);
  }

  // The rare entries, transposed.
  CsrBlock by_column() const {
    return {{0, decoder_.width()}, tails_of_.data(), tail_rows_.data(), tail_values_.data()};
  }

  // Adds each of column j's entries times the rest of its row, and half of its square.
  void add_pairs(Index j, double* to, LongSums& long_sums) const {
    constexpr Index ahead = 4;  // tails lie far apart, so they are fetched early
    const std::int32_t* const column_of = columns_.data();
    const double* const value_of = values_.data();
    for (Index t = tails_of_[j], last = tails_of_[j + 1] - 1; t <= last; ++t) {
      const Index upcoming = tails_[std::min(t + ahead, last)];
      __builtin_prefetch(column_of + upcoming);
      __builtin_prefetch(value_of + upcoming);
      long_sums.before(1);
      const double pulled = tail_values_[t];
      to[j] += 0.5 * pulled * pulled;
      const Index end = row_ends_[tail_rows_[t]];
      Index e = tails_[t] + 1;
      for (; e + 1 < end; e += 2) {
        to[column_of[e]] += pulled * value_of[e];
        to[column_of[e + 1]] += pulled * value_of[e + 1];
      }
      if (e < end) to[column_of[e]] += pulled * value_of[e];
    }
  }

  Vector sums;  // Σw·e for each column

 private:
  // A counting sort. Each column's cursor ends where the next column's tails begin.
  void list_by_column() {
    tails_of_.assign(sums.size() + 2, 0);
    for (const Index j : columns_) ++tails_of_[j + 2];
    std::partial_sum(tails_of_.begin(), tails_of_.end(), tails_of_.begin());
    tails_.resize(columns_.size());
    tail_rows_.resize(columns_.size());
    tail_values_.resize(columns_.size());
    Index* const cursors = &tails_of_[1];
    std::uint32_t e = 0;
    for (std::int32_t row = 0; row < std::ssize(row_ends_); ++row)
      for (const std::uint32_t end = row_ends_[row]; e < end; ++e) {
        const Index t = cursors[columns_[e]]++;
        tails_[t] = e;
        tail_rows_[t] = row;
        tail_values_[t] = values_[e];
      }
  }

  const SparseDecoder& decoder_;
  const std::vector<Index>& places_;  // each column's in A. The rare ones share a last, unused one.
  Index n_common_;
  Matrix<double> dense_;

  std::vector<std::int32_t> columns_;
  Vector values_;
  std::vector<std::uint32_t> row_ends_;

  // A tail is an entry and the rest of its row. Column j's are tails_of_[j] to tails_of_[j + 1].
  std::vector<Index> tails_of_;
  std::vector<std::uint32_t> tails_;
  std::vector<std::int32_t> tail_rows_;
  Vector tail_values_;
};

// Where each slab's rows begin, and the end. Their number is a multiple of `n_parts`.
std::vector<Index> slab_starts(const CsrMatrix& X, const ScatterPlan& plan, int n_parts) {
  const double per_row = csr_row_overhead + plan.common.size() / elements_per_entry;
  const double per_entry = std::max(plan.rare_share, 0.125);  // the share is only an estimate
  const auto size_before = [&](Index row) { return per_row * row + per_entry * X.starts[row]; };
  const double whole = size_before(X.rows);
  const Index n_slabs = round_up(1 + static_cast<Index>(whole / slab_entries), n_parts);
  std::vector<Index> starts(n_slabs + 1, X.rows);
  for (Index slab = 0, row = 0; slab < n_slabs; ++slab) {
    while (size_before(row) < whole * slab / n_slabs) ++row;
    starts[slab] = row;
  }
  return starts;
}

// Σw·eeᵀ = T + Tᵀ, in whatever order a row's entries are, and s = Σw·e.
class PairSums {
 public:
  PairSums(const SparseRows& rows, const SparseDecoder& decoder, const ScatterPlan& plan,
           Workers& workers)
      : T(zeros(workers, decoder.width(), decoder.width())),
        s(decoder.width()),
        n_(decoder.width()),
        common_(plan.common) {
    const Index d = std::ssize(common_);
    std::vector<Index> places(n_, d);
    for (Index place = 0; place < d; ++place) places[common_[place]] = place;
    long_columns_.reserve(n_);
    for (Index j = 0; j < n_; ++j) long_columns_.emplace_back(T.col(j), n_, 256 + 8.0 * n_);
    LongSums long_s(s.data(), n_, 1);

    const int n_parts = workers.threads_for(plan.flops, n_);
    const std::vector<Index> starts = slab_starts(rows.X, plan, n_parts);
    std::vector<Matrix<double>> grams;
    for (int part = 0; part < n_parts; ++part) {
      slabs_.emplace_back(decoder, plan, places);
      grams.emplace_back(d, d);
    }
    for (Index first = 0; first + 1 < std::ssize(starts); first += n_parts) {
      workers.run(n_parts, [&](int part) {
        const Index row = starts[first + part], count = starts[first + part + 1] - row;
        slabs_[part].read(rows.weights, {row, count});
        if (d > 0 && count > 0) lower_gram(slabs_[part].common(), grams[part], 1);
      });
      add_rare_entries(workers);
      long_s.before(1);
      for (const Slab& slab : slabs_)
        for (Index j = 0; j < n_; ++j) s[j] += slab.sums[j];
    }
    long_s.finish();
    workers.split(n_, 8.0 * n_ * n_, [&](Range columns) {
      for (Index j = columns.first; j < columns.end(); ++j) {
        checkpoint();
        long_columns_[j].finish();
        for (const Matrix<double>& G : grams)
          for (Index i = places[j]; i < d; ++i)
            T(common_[i], j) += (common_[i] == j ? 0.5 : 1) * G(i, places[j]);
      }
    });
  }

  Matrix<double> T;
  Vector s;

 private:
  // Whichever thread is free takes the next columns. Their sums are added in one order regardless.
  void add_rare_entries(Workers& workers) {
    const Index n_strips = std::ssize(common_) / widest_sweep;
    std::atomic<Index> next = 0;
    workers.run(static_cast<int>(slabs_.size()), [&](int) {
      for (Index task = next++; task < n_strips + n_; task = next++) {
        checkpoint();
        if (const Index j = task - n_strips; j < 0)
          add_strip(task * widest_sweep);
        else
          for (const Slab& slab : slabs_) slab.add_pairs(j, T.col(j), long_columns_[j]);
      }
    });
  }

  // Adds the products of the rare columns with a few common ones, to the columns of the latter.
  void add_strip(Index first) {
    auto products = Matrix<double>::uninitialized(widest_sweep, n_);
    const double no_bias[widest_sweep] = {};
    for (const Slab& slab : slabs_) {
      const Matrix<double> strip(slab.common().col_range(first, widest_sweep).t());
      with_active_isa([&](auto isa) {
        SparseKernels<isa.value>::forward(slab.by_column(), {strip, no_bias}, products);
      });
      for (Index k = 0; k < widest_sweep; ++k) {
        long_columns_[common_[first + k]].before(1);
        double* const to = T.col(common_[first + k]);
        for (Index j = 0; j < n_; ++j) to[j] += products(k, j);
      }
    }
  }

  Index n_;
  const std::vector<std::int32_t>& common_;
  std::vector<LongSums> long_columns_;
  std::vector<Slab> slabs_;
};

}  // namespace

ScatterPlan plan_scatter(const SparseRows& rows, const Decoding& decoding) {
  using namespace tuning;
  const Index n = decoding.width(rows.X.cols);
  const auto density = [&](Index j) {
    return rows.density(decoding.columns.empty() ? j : decoding.columns[j]);
  };
  // A sparser column's pairs always cost less than its zeros would.
  constexpr double least_density = sparse_common_flops / (8 * sparse_pair_flops);
  std::vector<std::int32_t> columns;
  double in_a_row = 0;
  for (std::int32_t j = 0; j < n; ++j) {
    in_a_row += density(j);
    if (density(j) > least_density) columns.push_back(j);
  }
  std::ranges::stable_sort(columns, std::greater{}, density);

  const auto plan_for = [&](double d, double rare_in_a_row) {
    const double share = in_a_row > 0 ? std::max(rare_in_a_row, 0.0) / in_a_row : 1;
    const double rare = sparse_pair_flops * share * share * rows.pairs() +
                        sparse_listing_flops * (0.25 + 0.75 * share) * rows.entries();
    // Each slab adds a product to the sums for every column, even one with no entries.
    const double empty = n * d / (elements_per_entry * slab_entries);
    const double per_element =
        dense_scatter_flops * d + framing_flops + sparse_common_flops * (rare_in_a_row + 8 * empty);
    return ScatterPlan{{}, share, rare + per_element * d * rows.X.rows};
  };
  ScatterPlan best = plan_for(0, in_a_row);
  Index n_common = 0;
  double rare_in_a_row = in_a_row;
  for (Index d = 1; d <= std::min(std::ssize(columns), most_common); ++d) {
    rare_in_a_row -= density(columns[d - 1]);
    if (const ScatterPlan plan = plan_for(d, rare_in_a_row);
        d % widest_sweep == 0 && plan.flops < best.flops) {
      best = plan;
      n_common = d;
    }
  }
  best.common.assign(columns.begin(), columns.begin() + n_common);
  return best;
}

// Σw(e − δ)(e − δ)ᵀ = Σw·eeᵀ − δsᵀ − (s − δΣw)δᵀ
Matrix<double> sparse_scatter(const SparseRows& rows, const SparseDecoder& decoder,
                              const Vector& gain, const ScatterPlan& plan, Workers& workers) {
  const Index n = decoder.width();
  PairSums sums(rows, decoder, plan, workers);
  Matrix<double>& S = sums.T;
  const double weight = rows.weights.sum({0, rows.X.rows});
  const Vector &s = sums.s, &delta = decoder.offset();

  constexpr Index strip = 16;  // columns, so that a row of them fills its cache lines
  const int n_parts = workers.parts_for(16.0 * n * n, n);
  workers.run(n_parts, [&](int part) {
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
