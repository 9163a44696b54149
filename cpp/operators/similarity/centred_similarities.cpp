#include "operators/similarity/centred_similarities.hpp"

#include <numeric>

namespace hebbpca {
namespace {

constexpr Index line = 8;            // the entries in a cache line
constexpr double product_flops = 4;  // for an entry and a column, with its mirror image

double triangle_size(Index n) { return 0.5 * n * n; }

// Enough that a band is no wider than a tile. A round of `for_each_tile` has the work of half as
// many blocks as there are bands, so a multiple of twice the threads shares it out evenly.
Index count_bands(const Similarities& K, const Workers& workers) {
  const int n_threads = workers.threads_for(K.flops_per_entry * triangle_size(K.n_rows),
                                            K.n_rows / (2 * similarity_tile_rows));
  const Index least = ceil_div(K.n_rows, similarity_tile_cols);
  return n_threads == 1 ? least : round_up(least, Index{2} * n_threads);
}

// W ← JW·factor
void centre_columns(Workers& workers, View<double> W, double factor) {
  const Index n = W.rows();
  workers.split(W.cols(), 16.0 * n * W.cols(), [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j) {
      const double mean = std::reduce(W.col(j), W.col(j) + n) / n;
      for (Index i = 0; i < n; ++i) W(i, j) = (W(i, j) - mean) * factor;
    }
  });
}

}  // namespace

CentredSimilarities::CentredSimilarities(const Similarities& K, double memory,
                                         const Workers& workers)
    : K_(K),
      workers_(workers),
      n_bands_(count_bands(K, workers)),
      band_size_(round_up(ceil_div(K.n_rows, n_bands_), line)),
      // With an odd number of lines in a row, the rows fall in different sets of the cache.
      row_stride_(band_size_ / line % 2 == 1 ? band_size_ : band_size_ + line) {
  const Index block_size = band_size_ * row_stride_, n_blocks = n_bands_ * (n_bands_ + 1) / 2;
  if (8.0 * block_size * n_blocks <= memory)
    kept_ = Matrix<double>::uninitialized(block_size, n_blocks);
}

Capabilities CentredSimilarities::capabilities() {
  const double entries = triangle_size(K_.n_rows);
  const int n_threads = workers_.size();
  Cost cost{.column = seconds_for_flops(product_flops * entries, n_threads)};
  if (kept_.size() > 0)
    cost.read = seconds_for_bytes(8 * entries, n_threads);
  else
    cost.latency = seconds_for_flops(K_.flops_per_entry * entries, n_threads);
  return {.cost = cost, .is_factored = false, .column_grain = tile_product_grain, .formable = this};
}

Matrix<double> CentredSimilarities::hebbian(In<double> W, Precision) {
  Matrix<double> centred = copy_of(workers_, W);
  centre_columns(workers_, centred, 1);
  Matrix<double> H = uncentred_times(centred);
  centre_columns(workers_, H, 1 / unit);
  return H;
}

Matrix<double> CentredSimilarities::uncentred_times(In<double> W) {
  const Index n = W.rows(), p = W.cols(), padded = round_up(p, tile_product_grain);
  Matrix<double> W_t = zeros(workers_, padded, n), H_t = zeros(workers_, padded, n);
  copy_rows(workers_, W, W_t.t().col_range(0, p));
  for_each_tile([&](const SymmetricTile& tile) {
    with_active_isa(
        [&](auto isa) { TileKernels<isa.value>::add_products(tile, W_t.t(), H_t.t()); });
  });
  W_t = {};
  auto H = Matrix<double>::uninitialized(n, p);
  copy_rows(workers_, H_t.t().col_range(0, p), H);
  return H;
}

Matrix<double> CentredSimilarities::uncentred_matrix() {
  auto K = Matrix<double>::uninitialized(K_.n_rows, K_.n_rows);
  for_each_tile([&](const SymmetricTile& tile) {
    const auto& [rows, cols, values, is_in_cache] = tile;
    copy(values, K.row_range(rows.first, rows.count).col_range(cols.first, cols.count));
    copy(values, K.t().row_range(rows.first, rows.count).col_range(cols.first, cols.count));
  });
  return K;
}

// JKJ = K − c1ᵀ − 1cᵀ, where c is the columns' means less half of their own mean.
std::unique_ptr<FormedMatrix> CentredSimilarities::form(Precision) {
  Matrix<double> K = uncentred_matrix();
  const Index n = K.rows();
  Vector c(n);
  for (Index j = 0; j < n; ++j) {
    checkpoint();
    c[j] = std::reduce(K.col(j), K.col(j) + n) / n;
  }
  const double half_mean = std::reduce(c.begin(), c.end()) / n / 2;
  for (double& mean : c) mean -= half_mean;
  workers_.split(n, 16.0 * n * n, [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j) {
      checkpoint();
      for (Index i = 0; i < n; ++i) K(i, j) = (K(i, j) - (c[i] + c[j])) / unit;
    }
  });
  return std::make_unique<StoredScatter>(std::move(K), workers_,
                                         floating_point_bound({}, Precision::float64));
}

// The bands meet as in a round-robin tournament: in round r, band i meets band r − i. So threads
// add to different rows of one product, and need no sums of their own.
void CentredSimilarities::for_each_tile(const Visitor& visit) {
  for (Index round = 0; round < n_bands_; ++round, ++rounds_done_) {
    std::vector<std::pair<Index, Index>> blocks;
    for (Index i = 0; i < n_bands_; ++i)
      if (const Index j = (round - i + n_bands_) % n_bands_; j <= i) blocks.emplace_back(i, j);
    // Those on the diagonal are half the work, so they go last.
    std::ranges::stable_partition(blocks, [](auto block) { return block.first != block.second; });
    workers_.run(static_cast<int>(blocks.size()),
                 [&](int part) { visit_block(blocks[part].first, blocks[part].second, visit); });
  }
  are_tiles_ready_ = kept_.size() > 0;
}

void CentredSimilarities::visit_block(Index row_band, Index col_band, const Visitor& visit) {
  const Range all_rows = band(row_band), all_cols = band(col_band);
  const bool is_kept = kept_.size() > 0;
  auto scratch = Matrix<double>::uninitialized(row_stride_, is_kept ? 0 : similarity_tile_rows);
  double* const block = is_kept ? kept_.col(row_band * (row_band + 1) / 2 + col_band) : nullptr;

  for (Index first = 0; first < all_rows.count; first += similarity_tile_rows) {
    const Range rows{all_rows.first + first,
                     std::min(similarity_tile_rows, all_rows.count - first)};
    double* const strip = is_kept ? block + first * row_stride_ : scratch.data();
    const auto visit_columns = [&](Range cols) {
      if (cols.count == 0) return;
      checkpoint();
      const View<double> values(strip + (cols.first - all_cols.first), rows.count, cols.count,
                                row_stride_, 1);
      if (!are_tiles_ready_) K_.fill(rows, cols, values);
      visit({rows, cols, values, !are_tiles_ready_});
    };
    if (row_band != col_band) {
      visit_columns(all_cols);
    } else {
      visit_columns({all_cols.first, first});
      visit_columns(rows);
    }
  }
}

Range CentredSimilarities::band(Index index) const {
  const Index first = std::min(index * band_size_, K_.n_rows);
  return {first, std::min(band_size_, K_.n_rows - first)};
}

}  // namespace hebbpca
