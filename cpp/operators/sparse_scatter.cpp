// Two rare entries that share a row cost one multiply-add. A row at a time, those additions would
// fall all over an n×n matrix. So the entries of many rows are first listed by column. One column
// of the sums then stays in the nearest cache while all of its pairs are added (Gustavson 1978).
// Each column belongs to one thread, so there is one such matrix at any number of threads.
//
// The common columns are made dense, a strip at a time, from the commonest on. A strip multiplies
// the lists of its own columns and of all that are rarer, in vector registers.
#include "operators/sparse_scatter.hpp"

#include <atomic>
#include <numeric>

#include "linalg/tall.hpp"
#include "operators/long_sums.hpp"
#include "operators/sparse_scatter_kernels.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {
namespace {

// Enough entries to pay for a visit to every column of the sums, and few enough for the L3 cache.
constexpr double slab_entries = 1 << 18;
// Above this density a column is common. On genes and words, 0.01 to 0.04 were about as fast.
constexpr double common_density = 1.0 / 64;
// An entry times a strip waits on the L2 cache, for as long as this many flops of GEMM on Zen 5.
constexpr double strip_entry_flops = 120;

// A row counts as this many entries more, so that a strip of a slab's rows stays in the L2 cache.
double entries_for_a_row(Index n_common) {
  return csr_row_overhead + std::min<Index>(n_common, 256) / 4.0;
}

// The columns in the order of the lists: the common ones, and then the rest.
struct ColumnOrder {
  ColumnOrder(const ScatterPlan& plan, Index n)
      : n_common(std::ssize(plan.common)), columns(plan.common), places(n, -1) {
    for (std::int32_t place = 0; place < n_common; ++place) places[columns[place]] = place;
    for (std::int32_t j = 0; j < n; ++j)
      if (places[j] < 0) {
        places[j] = static_cast<std::int32_t>(columns.size());
        columns.push_back(j);
      }
  }

  Index n_common;
  std::vector<std::int32_t> columns, places;  // each is the other's inverse
};

// Some rows times √w. All their entries are listed by column, and the rare ones by row too.
class Slab {
 public:
  Slab(const SparseDecoder& decoder, const ColumnOrder& order) : decoder_(decoder), order_(order) {}

  void read(RowWeights weights, Range rows) {
    row_ends_.clear();
    columns_.clear();
    values_.clear();
    sums.assign(decoder_.width(), 0);
    LongSums long_sums(sums.data(), decoder_.width(), 32.0 * decoder_.width());
    decoder_.for_each_block(rows, [&](const CsrBlock& block) {
      const Index first = std::ssize(columns_), count = block.starts[block.rows.count];
      long_sums.before(count);
      columns_.insert(columns_.end(), block.columns, block.columns + count);
      values_.insert(values_.end(), block.values, block.values + count);
      for (Index i = 0, row = block.rows.first; i < block.rows.count; ++i, ++row) {
        const double w = weights[row], root = weights.root(row);
        for (Index e = block.starts[i], last = block.starts[i + 1]; e < last; ++e) {
          sums[block.columns[e]] += w * block.values[e];
          values_[first + e] *= root;
        }
        row_ends_.push_back(first + block.starts[i + 1]);
      }
    });
    long_sums.finish();
    list_by_column();
  }

  // Adds the products of the strip that begins at place `first`, with the columns from there on.
  void add_strip(Index first, double* to, Matrix<double>& room) const {
    const Index n_rows = std::ssize(row_ends_);
    if (room.cols() < n_rows) room = Matrix<double>::uninitialized(strip_width, n_rows);
    std::fill_n(room.data(), strip_width * n_rows, 0.0);
    for (Index k = 0; k < strip_width; ++k)
      for (Index t = list_starts_[first + k]; t < list_starts_[first + k + 1]; ++t)
        room(k, listed_[t].row) += listed_[t].value;
    const std::span starts(&list_starts_[first], decoder_.width() - first + 1);
    with_active_isa([&](auto isa) {
      ScatterKernels<isa.value>::add_products(starts, listed_.data(), room.data(), to);
    });
  }

  // Adds each of rare column j's entries times the rest of its row, and half of its square.
  void add_pairs(Index j, double* to, LongSums& long_sums) const {
    constexpr Index ahead = 4;  // rows lie far apart, so they are fetched early
    const std::int32_t* const column_of = columns_.data();
    const double* const value_of = values_.data();
    const Index place = order_.places[j];
    for (Index t = list_starts_[place], last = list_starts_[place + 1] - 1; t <= last; ++t) {
      const Index upcoming = listed_[std::min(t + ahead, last)].position;
      __builtin_prefetch(column_of + upcoming);
      __builtin_prefetch(value_of + upcoming);
      long_sums.before(1);
      const double pulled = listed_[t].value;
      to[j] += 0.5 * pulled * pulled;
      const Index end = row_ends_[listed_[t].row];
      Index e = listed_[t].position + 1;
      for (; e + 1 < end; e += 2) {
        to[column_of[e]] += pulled * value_of[e];
        to[column_of[e + 1]] += pulled * value_of[e + 1];
      }
      if (e < end) to[column_of[e]] += pulled * value_of[e];
    }
  }

  Vector sums;  // Σw·e for each column

 private:
  // A counting sort. Each column's cursor ends where the next column's list begins. The rows then
  // keep only their rare entries.
  void list_by_column() {
    const std::int32_t* const places = order_.places.data();
    list_starts_.assign(sums.size() + 2, 0);
    for (const Index j : columns_) ++list_starts_[places[j] + 2];
    std::partial_sum(list_starts_.begin(), list_starts_.end(), list_starts_.begin());
    listed_.resize(columns_.size());
    Index* const cursors = &list_starts_[1];
    const Index n_common = order_.n_common;
    std::uint32_t e = 0, kept = 0;
    for (std::int32_t row = 0; row < std::ssize(row_ends_); ++row) {
      for (const std::uint32_t end = row_ends_[row]; e < end; ++e) {
        const Index place = places[columns_[e]];
        listed_[cursors[place]++] = {values_[e], row, kept};
        columns_[kept] = columns_[e];
        values_[kept] = values_[e];
        kept += place >= n_common;  // which cannot be predicted, so there is no branch on it
      }
      row_ends_[row] = kept;
    }
  }

  const SparseDecoder& decoder_;
  const ColumnOrder& order_;

  std::vector<std::int32_t> columns_;
  Vector values_;
  std::vector<std::uint32_t> row_ends_;

  std::vector<Index> list_starts_;  // where the list at each place begins
  std::vector<ListedEntry> listed_;
};

// Where each slab's rows begin, and the end. Their number is a multiple of `n_parts`.
std::vector<Index> slab_starts(const CsrMatrix& X, Index n_common, int n_parts) {
  const double per_row = entries_for_a_row(n_common);
  const auto size_before = [&](Index row) { return per_row * row + X.starts[row]; };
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
        order_(plan, n_) {
    for (Index first = 0; first < order_.n_common; first += strip_width) {
      checkpoint();
      Matrix<double>& sums = strips_.emplace_back(strip_width, n_ - first);
      long_sums_.emplace_back(sums.data(), sums.size(), 256);
    }
    for (Index place = order_.n_common; place < n_; ++place)
      long_sums_.emplace_back(T.col(order_.columns[place]), n_, 256 + 8.0 * n_);
    LongSums long_s(s.data(), n_, 1);

    const int n_parts = workers.threads_for(plan.flops, n_);
    const std::vector<Index> starts = slab_starts(rows.X, order_.n_common, n_parts);
    for (int part = 0; part < n_parts; ++part) slabs_.emplace_back(decoder, order_);
    std::vector<Matrix<double>> rooms(n_parts);
    for (Index first = 0; first + 1 < std::ssize(starts); first += n_parts) {
      workers.run(n_parts, [&](int part) {
        const Index row = starts[first + part];
        slabs_[part].read(rows.weights, {row, starts[first + part + 1] - row});
      });
      for_each_task(workers, [&](Index task, int part) { add_slabs(task, rooms[part]); });
      long_s.before(1);
      for (const Slab& slab : slabs_)
        for (Index j = 0; j < n_; ++j) s[j] += slab.sums[j];
    }
    long_s.finish();
    for_each_task(workers, [&](Index task, int) {
      long_sums_[task].finish();
      if (task < std::ssize(strips_)) move_strip(task);
    });
  }

  Matrix<double> T;
  Vector s;

 private:
  // A task is a strip or a rare column. Whichever thread is free takes the next, and each task's
  // sums are added in one order regardless.
  template <class Body>
  void for_each_task(Workers& workers, Body body) {
    std::atomic<Index> next = 0;
    workers.run(static_cast<int>(slabs_.size()), [&](int part) {
      for (Index task = next++; task < std::ssize(long_sums_); task = next++) {
        checkpoint();
        body(task, part);
      }
    });
  }

  void add_slabs(Index task, Matrix<double>& room) {
    for (const Slab& slab : slabs_)
      if (const Index rare = task - std::ssize(strips_); rare < 0) {
        long_sums_[task].before(1);
        slab.add_strip(task * strip_width, strips_[task].data(), room);
      } else {
        const Index j = order_.columns[order_.n_common + rare];
        slab.add_pairs(j, T.col(j), long_sums_[task]);
      }
  }

  // Into T. The pairs within the strip were summed in both orders.
  void move_strip(Index strip) {
    const Index first = strip * strip_width;
    for (Index k = 0; k < strip_width; ++k) {
      double* const to = T.col(order_.columns[first + k]);
      for (Index p = 0; p < n_ - first; ++p)
        to[order_.columns[first + p]] = (p < strip_width ? 0.5 : 1) * strips_[strip](k, p);
    }
  }

  Index n_;
  ColumnOrder order_;
  std::vector<Matrix<double>> strips_;  // each one's products with the columns from its own on
  std::vector<LongSums> long_sums_;     // of each task
  std::vector<Slab> slabs_;
};

}  // namespace

ScatterPlan plan_scatter(const SparseRows& rows, const Decoding& decoding) {
  using namespace tuning;
  const Index n = decoding.width(rows.X.cols);
  const auto density = [&](Index j) {
    return rows.density(decoding.columns.empty() ? j : decoding.columns[j]);
  };
  std::vector<std::int32_t> common;
  double in_a_row = 0;
  for (std::int32_t j = 0; j < n; ++j) {
    in_a_row += density(j);
    if (density(j) > common_density) common.push_back(j);
  }
  std::ranges::stable_sort(common, std::greater{}, density);
  const Index n_common = std::ssize(common) / strip_width * strip_width;
  common.resize(n_common);

  // Besides the entries, a strip is cleared in each row, and visits each column in each slab.
  const double visits = 2 + n * (in_a_row + entries_for_a_row(n_common)) / slab_entries;
  double flops = sparse_listing_flops * rows.entries(), rarer = in_a_row;
  for (Index place = 0; place < n_common; ++place) {
    if (place % strip_width == 0) flops += strip_entry_flops * rows.X.rows * (rarer + visits);
    rarer -= density(common[place]);
  }
  const double rare_share = n_common > 0 ? rarer / in_a_row : 1;
  return {std::move(common), flops + sparse_pair_flops * rare_share * rare_share * rows.pairs()};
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
