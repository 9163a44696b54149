// The moments of dense rows, a chunk at a time. Each chunk is summed about values of its own, so
// the sums are small, and exactly 0 in a constant column.
#include "operators/column_kernels.hpp"
#include "operators/dense_tiles.hpp"

namespace hebbpca {
namespace {

// One thread's reading of the decoded values, as numbers of type Raw.
template <class Raw>
class ChunkSummer {
 public:
  ChunkSummer(const DenseRows& X, RowWeights weights, const Frame& unmoved)
      : X_(X),
        weights_(weights),
        frame_(unmoved),
        n_(X.layout.cols),
        strip_(strip_rows(X.layout, n_)),
        by_columns_(X.layout.offers_columns && X.layout.rows >= tuning::shortest_column_run &&
                    !weights.are_given() && !unmoved.decoding.changes_values() &&
                    !unmoved.decoding.leaves_gaps()) {}

  Moments moments_of(Range rows) {
    const Index chunk_rows =
        by_columns_ ? tuning::rows_per_column_run : round_up(rows_per_short_sum, strip_);
    Moments total = Moments::none(n_);
    for (Index first = rows.first; first < rows.end(); first += chunk_rows)
      total.merge(moments_of_chunk({first, std::min(chunk_rows, rows.end() - first)}));
    return total;
  }

 private:
  View<const Raw> values(Range rows) {
    if (!frame_.decoding.changes_values()) return X_.tile(rows, {0, n_}, scratch_);
    const View<Raw> tile = room_for_rows(scratch_, rows.count, n_);
    read_tile(X_, {}, frame_, rows.first, 0, tile);
    return tile;
  }

  // The heaviest row; and where it has a gap, the column's first value that counts.
  Vector shift_for(Range chunk) {
    const Raw* heaviest = values({weights_.heaviest(chunk), 1}).data();
    Vector shift(heaviest, heaviest + n_);
    if (!frame_.decoding.leaves_gaps()) return shift;

    std::vector<Index> unknown;
    for (Index j = 0; j < n_; ++j)
      if (!std::isfinite(shift[j])) {
        shift[j] = 0;
        unknown.push_back(j);
      }
    for (Index first = chunk.first; first < chunk.end() && !unknown.empty(); first += strip_) {
      const View<const Raw> tile = values({first, std::min(strip_, chunk.end() - first)});
      std::erase_if(unknown, [&](Index j) {
        for (Index i = 0; i < tile.rows(); ++i)
          if (std::isfinite(tile(i, j)) && weights_[first + i] > 0) {
            shift[j] = tile(i, j);
            return true;
          }
        return false;
      });
    }
    return shift;
  }

  void sum_by_columns(Range chunk, const Vector& shift, Moments& sums) {
    constexpr Index strip = 16;
    for (Index first = 0; first < n_; first += strip) {
      checkpoint();
      const View<const Raw> Xt = X_.columns(chunk, {first, std::min(strip, n_ - first)}, scratch_);
      with_active_isa([&](auto isa) {
        ColumnKernels<isa.value, Raw>::accumulate_columns(Xt, first, shift.data(), sums);
      });
    }
  }

  void sum_by_rows(Range chunk, const Vector& shift, Moments& sums) {
    const bool has_gaps = frame_.decoding.leaves_gaps();
    for (Index first = chunk.first; first < chunk.end(); first += strip_) {
      checkpoint();
      const Range rows{first, std::min(strip_, chunk.end() - first)};
      with_active_isa([&](auto isa) {
        using Kernels = ColumnKernels<isa.value, Raw>;
        const auto accumulate = has_gaps ? Kernels::accumulate_observed : Kernels::accumulate;
        accumulate(values(rows), weights_.of(rows), shift.data(), sums,
                   X_.memory_of({rows.end(), strip_}));
      });
    }
  }

  Moments moments_of_chunk(Range chunk) {
    const Vector shift = shift_for(chunk);
    Moments sums = Moments::none(n_);
    by_columns_ ? sum_by_columns(chunk, shift, sums) : sum_by_rows(chunk, shift, sums);
    sums.rows = chunk.count;
    sums.weight = weights_.sum(chunk);
    if (!frame_.decoding.leaves_gaps()) sums.observed.assign(n_, sums.weight);
    sums.unshift(shift);
    return sums;
  }

  const DenseRows& X_;
  RowWeights weights_;
  const Frame& frame_;
  Index n_, strip_;
  bool by_columns_;  // column-major data are read where they lie, and not turned
  Matrix<Raw> scratch_;
};

}  // namespace

Moments moments_of(const std::shared_ptr<const DenseRows>& rows, RowWeights weights,
                   const Decoding& decoding, Workers& workers) {
  const std::shared_ptr<const DenseRows> X = chosen_columns(rows, decoding);
  const Index n_rows = X->layout.rows, n = X->layout.cols;
  const Frame unmoved{Vector(n, 0), Vector(n, 1), 0, decoding};
  const bool fits_float32 = X->layout.fits_float32 && !decoding.changes_values();

  const int n_parts = workers.parts_for(8.0 * n_rows * n, n_rows / 32);
  const auto moments_of_part = [&](int part) {
    const Range share = share_of(n_rows, part, n_parts);
    return fits_float32 ? ChunkSummer<float>(*X, weights, unmoved).moments_of(share)
                        : ChunkSummer<double>(*X, weights, unmoved).moments_of(share);
  };
  return workers.reduce(n_parts, moments_of_part, n, 64.0 * n,
                        std::mem_fn(&Moments::merge_columns));
}

}  // namespace hebbpca
