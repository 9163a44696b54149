#include "operators/sparse.hpp"

#include <utility>

#include "operators/tiled_gram.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {

SparseSource::SparseSource(const CsrMatrix& X, const double* weights, int n_threads)
    : LocalSource(X.rows, X.cols, weights, n_threads), X_(X) {
  X_.check_structure();
  const int n_parts = summing_parts();
  std::vector<Vector> filled(n_parts);
  workers_.run(n_parts, [&](int part) {
    Vector& own = filled[part] = Vector(n_features_);
    for_each_block(X_, X_.share_of_rows(part, n_parts), {}, {}, [&](const CsrBlock& block) {
      for (Index i = 0; i < block.rows.count; ++i) {
        const double w = weight(block.rows.first + i);
        for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) own[block.columns[e]] += w;
      }
    });
  });
  double total_weight = 0;
  for (Index i = 0; i < n_rows_; ++i) {
    total_weight += weight(i);
    pairs_ += std::pow(X_.starts[i + 1] - X_.starts[i], 2);
  }
  full_.slot_of.assign(n_features_, -1);
  for (Index j = 0; j < n_features_; ++j) {
    for (int part = 1; part < n_parts; ++part) filled[0][j] += filled[part][j];
    if (filled[0][j] <= total_weight / 2) continue;
    full_.slot_of[j] = full_.columns.size();
    full_.columns.push_back(j);
  }
}

Cost SparseSource::cost() const {
  const int threads = summing_parts();
  const double traffic = entries() + 4.0 * n_features_ * threads;
  return {.latency = 2e-5 + seconds_for_flops(64 * entries(), threads),
          .column = seconds_for_flops(16 * traffic, threads),
          .scatter = seconds_for_flops(
              std::min(pair_flops(), tile_flops()) + 100.0 * n_features_ * n_features_, threads),
          .float32_is_faster = false};
}

double SparseSource::gram_cost() const { return 2 * n_rows_ * cost().column; }

Moments SparseSource::moments_about(const Vector& shift) {
  const int n_parts = summing_parts();
  std::vector<Moments> parts(n_parts);
  workers_.run(n_parts, [&](int part) {
    Moments& sums = parts[part] = Moments::none(n_features_);
    Vector row(n_features_);  // adds up entries that repeat a column
    for_each_block(X_, X_.share_of_rows(part, n_parts), full_, shift, [&](const CsrBlock& block) {
      for (Index i = 0; i < block.rows.count; ++i) {
        const double w = weight(block.rows.first + i);
        sums.weight += w;
        for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e)
          row[block.columns[e]] += block.values[e];
        for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) {
          const Index j = block.columns[e];
          const double deviation = std::exchange(row[j], 0);
          sums.mean[j] += w * deviation;
          sums.scatter[j] += w * deviation * deviation;
          sums.magnitude[j] = std::max(sums.magnitude[j], std::abs(deviation + shift[j]));
        }
      }
    });
  });
  Moments& total = parts[0];
  for (int part = 1; part < n_parts; ++part) {
    total.weight += parts[part].weight;
    for (Index j = 0; j < n_features_; ++j) {
      total.mean[j] += parts[part].mean[j];
      total.scatter[j] += parts[part].scatter[j];
      total.magnitude[j] = std::max(total.magnitude[j], parts[part].magnitude[j]);
    }
  }
  total.rows = n_rows_;
  total.unshift(shift);
  return std::move(total);
}

Moments SparseSource::moments() {
  Vector shift(n_features_);
  if (full_.columns.empty()) return moments_about(shift);
  // Full columns are summed about one of their values, and again about the mean that this gives.
  for_each_block(X_, {heaviest_row({0, n_rows_}), 1}, full_, shift, [&](const CsrBlock& row) {
    for (const Index j : full_.columns) shift[j] = row.values[full_.slot_of[j]];
  });
  const Vector mean = moments_about(shift).mean;
  for (const Index j : full_.columns) shift[j] = mean[j];
  return moments_about(shift);
}

void SparseSource::read(const Frame& frame, Index first_row, Index first_col,
                        View<double> tile) const {
  for_each_block(X_, {first_row, tile.rows()}, {}, {}, [&](const CsrBlock& block) {
    for (Index i = 0; i < block.rows.count; ++i) {
      double* z = tile.row(block.rows.first + i - first_row);
      std::fill_n(z, tile.cols(), 0.0);
      for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e)
        if (const Index j = block.columns[e] - first_col; j >= 0 && j < tile.cols())
          z[j] += block.values[e];
      const double factor = root_weight(block.rows.first + i);
      for (Index j = 0; j < tile.cols(); ++j)
        z[j] = (z[j] - frame.centre[first_col + j]) * frame.gain[first_col + j] * factor;
    }
  });
}

Matrix<double> SparseSource::scatter(const Frame& frame, Precision) {
  const Index n = n_features_;
  if (tile_flops() < pair_flops() || tile_flops() < 1e8)
    return tiled_gram<double>(workers_, n_rows_, n, [&](Range rows, Range cols, double* memory) {
      const auto tile = View<double>::row_major(memory, rows.count, cols.count);
      read(frame, rows.first, cols.first, tile);
      return tile;
    });

  // Σw·xxᵀ over the pairs of entries in each row, and s = Σw·x followed by Σw.
  const int n_parts = workers_.parts_for(pair_flops(), affordable_sums(n));
  std::vector<Matrix<double>> sums(n_parts), firsts(n_parts);
  workers_.run(n_parts, [&](int part) {
    Matrix<double>& S = sums[part] = Matrix<double>(n, n);
    Matrix<double>& s = firsts[part] = Matrix<double>(n + 1, 1);
    const Range rows = X_.share_of_rows(part, n_parts);
    for_each_block(X_, rows, full_, frame.centre, [&](const CsrBlock& block) {
      for (Index i = 0; i < block.rows.count; ++i) {
        const double w = weight(block.rows.first + i);
        s.data()[n] += w;
        for (Index a = block.starts[i]; a < block.starts[i + 1]; ++a) {
          const Index j = block.columns[a];
          const double pulled = w * block.values[a];
          s.data()[j] += pulled;
          for (Index b = block.starts[i]; b < block.starts[i + 1]; ++b)
            S.col(j)[block.columns[b]] += pulled * block.values[b];
        }
      }
    });
  });
  double* s = firsts[0].data();
  for (int part = 1; part < n_parts; ++part)
    for (Index j = 0; j <= n; ++j) s[j] += firsts[part].data()[j];

  // Σw(x − δ)(x − δ)ᵀ = Σw·xxᵀ − δsᵀ − (s − δΣw)δᵀ
  Matrix<double> S = sum_symmetric(workers_, std::move(sums));
  workers_.split(n, 16.0 * n * n, [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j)
      for (Index i = 0; i < n; ++i) {
        const double di = offset(frame.centre, i), dj = offset(frame.centre, j);
        S(i, j) = (S(i, j) - di * s[j] - (s[i] - di * s[n]) * dj) * frame.gain[i] * frame.gain[j];
      }
  });
  return S;
}

// ZZᵀ = Z(ZᵀI), a few columns at a time
Matrix<double> SparseSource::gram(const Frame& frame, Precision) {
  constexpr Index width = 16;
  auto G = Matrix<double>::uninitialized(n_rows_, n_rows_);
  for (Index first = 0; first < n_rows_; first += width) {
    Matrix<double> identity(n_rows_, std::min(width, n_rows_ - first));
    for (Index k = 0; k < identity.cols(); ++k) identity(first + k, k) = 1;
    project(frame, combine(frame, identity), G.col_range(first, identity.cols()));
  }
  return G;
}

}  // namespace hebbpca
