#include "operators/similarity/centred_similarities.hpp"

#include <numeric>

#include "linalg/thin_products.hpp"

namespace hebbpca {
namespace {

constexpr Index rows_per_step = 2 * thin_tile_rows;  // they stay in cache for both products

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
      band_size_(round_up(ceil_div(K.n_rows, n_bands_), rows_per_step)) {
  const Index block_size = band_size_ * band_size_, n_blocks = n_bands_ * (n_bands_ + 1) / 2;
  if (8.0 * block_size * n_blocks <= memory)
    kept_ = Matrix<double>::uninitialized(block_size, n_blocks);
}

Capabilities CentredSimilarities::capabilities() {
  const double entries = triangle_size(K_.n_rows);
  const int n_threads = workers_.size();
  Cost cost{.column = seconds_for_flops(tuning::dense_column_flops * entries, n_threads)};
  if (kept_.size() > 0)
    cost.read = seconds_for_bytes(8 * entries, n_threads);
  else
    cost.latency = seconds_for_flops(K_.flops_per_entry * entries, n_threads);
  return {.cost = cost, .is_factored = false, .formable = this};
}

Matrix<double> CentredSimilarities::hebbian(In<double> W, Precision) {
  Matrix<double> centred = copy_of(workers_, W);
  centre_columns(workers_, centred, 1);
  Matrix<double> H = uncentred_times(centred);
  centre_columns(workers_, H, 1 / unit);
  return H;
}

Matrix<double> CentredSimilarities::uncentred_times(In<double> W) {
  Matrix<double> H = zeros(workers_, W.rows(), W.cols());
  for_each_tile([&](const Tile& tile) { add_products(tile, W, H); });
  return H;
}

Matrix<double> CentredSimilarities::uncentred_matrix() {
  auto K = Matrix<double>::uninitialized(K_.n_rows, K_.n_rows);
  for_each_tile([&](const Tile& tile) {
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
  auto scratch = Matrix<double>::uninitialized(band_size_, is_kept ? 0 : similarity_tile_rows);
  double* const block = is_kept ? kept_.col(row_band * (row_band + 1) / 2 + col_band) : nullptr;

  for (Index first = 0; first < all_rows.count; first += similarity_tile_rows) {
    const Range rows{all_rows.first + first,
                     std::min(similarity_tile_rows, all_rows.count - first)};
    double* const strip = is_kept ? block + first * band_size_ : scratch.data();
    const auto visit_columns = [&](Range cols) {
      if (cols.count == 0) return;
      checkpoint();
      const View<double> values(strip + (cols.first - all_cols.first), rows.count, cols.count,
                                band_size_, 1);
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

// H[rows] += T·W[cols], and for the mirror image H[cols] += Tᵀ·W[rows].
void CentredSimilarities::add_products(const Tile& tile, In<double> W, View<double> H) {
  const auto& [rows, cols, T, is_in_cache] = tile;
  const In<double> W_rows = W.row_range(rows.first, rows.count);
  const In<double> W_cols = W.row_range(cols.first, cols.count);
  const View<double> H_rows = H.row_range(rows.first, rows.count);
  const View<double> H_cols = H.row_range(cols.first, cols.count);
  if (!tile.is_mirrored() || !thin_kernels_suit(cols.count, W.cols())) {
    add_product(T, W_cols, H_rows);
    if (tile.is_mirrored()) add_product(T.t(), W_rows, H_cols);
    return;
  }
  auto outputs = Matrix<double>::uninitialized(rows_per_step, W.cols());
  for (Index first = 0; first < rows.count; first += rows_per_step) {
    const Index count = std::min(rows_per_step, rows.count - first);
    const In<double> part = T.row_range(first, count);
    const Upcoming next{reinterpret_cast<const std::byte*>(part.row(count)),
                        is_in_cache ? 0 : 8 * rows_per_step * T.row_stride()};
    thin_forward<double>(part, {}, W_cols, outputs.row_range(0, count), next.half(0));
    thin_backward<double>(part, {}, W_rows.row_range(first, count), H_cols, next.half(1));
    for (Index j = 0; j < W.cols(); ++j)
      for (Index i = 0; i < count; ++i) H_rows(first + i, j) += outputs(i, j);
  }
}

}  // namespace hebbpca
