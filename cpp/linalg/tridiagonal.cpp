#include "linalg/tridiagonal.hpp"

#include <numeric>
#include <stdexcept>
#include <tuple>

#include "linalg/secular_kernels.hpp"
#include "linalg/small_eigen_kernels.hpp"
#include "linalg/tall.hpp"

namespace hebbpca {
namespace {

constexpr Index largest_leaf = 24;        // LAPACK's own divide and conquer stops at 25
constexpr Index vectors_at_a_time = 256;  // enough for a matrix product to run at its full rate

// The eigenpairs of D + ρzzᵀ, for a diagonal D and a unit vector z.
class RankOneUpdate {
 public:
  RankOneUpdate(Workers& workers, Vector d, Vector z, double rho) {
    deflate(std::move(d), std::move(z), rho);
    const Index m = std::ssize(poles_);
    const double flops = 30.0 * m * m;  // m² divisions, each as slow as this many flops
    roots_.resize(m);
    with_active_isa([&](auto isa) {
      using Kernels = SecularKernels<isa.value>;
      workers.split(m, 4 * flops, [&](Range range) {
        for (Index i = range.first; i < range.end(); ++i) {
          if (i % vectors_at_a_time == 0) checkpoint();
          roots_[i] = Kernels::root(poles_, weights_, i);
        }
      });
      if (m == 0) return;
      workers.split(m, flops,
                    [&](Range range) { Kernels::fit_weights(poles_, roots_, range, weights_); });
    });
    for (Index i = 0; i < m; ++i) pairs_.push_back({roots_[i].pole + roots_[i].offset, i, false});
    std::ranges::stable_sort(pairs_, std::greater(), &Pair::value);
  }

  Vector values() const {
    Vector values;
    for (const Pair& pair : pairs_) values.push_back(pair.value);
    return values;
  }

  Matrix<double> vectors(Range which) const {
    Matrix<double> U(std::ssize(pairs_), which.count);
    Vector entries(poles_.size());
    for (Index column = 0; column < which.count; ++column) {
      const Pair& pair = pairs_[which.first + column];
      double* const u = U.col(column);
      if (pair.is_deflated) {
        u[pair.index] = 1;
      } else {
        with_active_isa([&](auto isa) {
          SecularKernels<isa.value>::eigenvector(poles_, weights_, roots_[pair.index],
                                                 entries.data());
        });
        const double gain = 1 / std::sqrt(dot(entries.data(), entries.data(), std::ssize(entries)));
        for (std::size_t j = 0; j < entries.size(); ++j) u[rows_[j]] = gain * entries[j];
      }
      for (auto turn = rotations_.rbegin(); turn != rotations_.rend(); ++turn) {
        const auto [i, j, c, s] = *turn;
        std::tie(u[i], u[j]) = std::pair(c * u[i] + s * u[j], c * u[j] - s * u[i]);
      }
    }
    return U;
  }

 private:
  struct Pair {
    double value;
    Index index;  // of its row if it is deflated, and else of its root
    bool is_deflated;
  };

  struct Rotation {
    Index i, j;
    double cosine, sine;
  };

  // Where z_j is negligible, d_j is an eigenvalue already. Where two entries of D almost agree, a
  // rotation makes one of their z_j zero. The other entries are left for the secular equation.
  void deflate(Vector d, Vector z, double rho) {
    std::vector<Index> order(d.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index j) { return d[j]; });
    const double size = std::max({-d[order.front()], d[order.back()], rho});
    const double negligible = 0x1p-51 * size + 0x1p-120;  // the second term averts underflow

    for (const Index j : order) {
      if (rho * std::abs(z[j]) <= negligible) {
        pairs_.push_back({d[j], j, true});
        continue;
      }
      if (!rows_.empty()) {
        const Index i = rows_.back();
        const double length = std::sqrt(z[i] * z[i] + z[j] * z[j]), gap = d[j] - d[i];
        const double c = z[j] / length, s = z[i] / length;
        if (std::abs(gap * c * s) <= negligible) {
          rotations_.push_back({i, j, c, s});
          pairs_.push_back({d[i] + gap * s * s, i, true});
          d[j] = d[i] + gap * c * c;
          z[j] = length;
          rows_.pop_back();
        }
      }
      rows_.push_back(j);
    }
    for (const Index j : rows_) {
      poles_.push_back(d[j]);
      weights_.push_back(std::sqrt(rho) * z[j]);
    }
  }

  std::vector<Pair> pairs_;  // largest first
  std::vector<Rotation> rotations_;
  std::vector<Index> rows_;  // those that are not deflated, which have a pole, a weight and a root
  Vector poles_, weights_;
  std::vector<SecularRoot> roots_;
};

// The eigenpairs of diag(T₁, T₂) + |β|uuᵀ from those of T₁ and T₂. The vector u has 1 in the last
// row of T₁, and β's sign in the first row of T₂.
Eigenpairs merged(Workers& workers, Eigenpairs upper, Eigenpairs lower, double beta,
                  const std::function<Index(const Vector&)>& count) {
  const Index n1 = upper.vectors.rows(), n2 = lower.vectors.rows(), n = n1 + n2;
  Vector d = std::move(upper.values), z(n);
  d.insert(d.end(), lower.values.begin(), lower.values.end());
  const double entry = std::sqrt(0.5);  // of u at unit length
  for (Index j = 0; j < n1; ++j) z[j] = entry * upper.vectors(n1 - 1, j);
  for (Index j = 0; j < n2; ++j) z[n1 + j] = std::copysign(entry, beta) * lower.vectors(0, j);
  const RankOneUpdate update(workers, std::move(d), std::move(z), 2 * std::abs(beta));

  Vector values = update.values();
  Matrix<double> V = zeros(workers, n, std::min(count(values), n));
  workers.split(V.cols(), (n + 60.0) * n * V.cols(), [&](Range columns) {
    Workers alone;
    for (Index first = columns.first; first < columns.end(); first += vectors_at_a_time) {
      const Matrix<double> U =
          update.vectors({first, std::min(vectors_at_a_time, columns.end() - first)});
      const View<double> part = V.col_range(first, U.cols());
      add_combinations(alone, upper.vectors, U.row_range(0, n1), part.row_range(0, n1), 1);
      add_combinations(alone, lower.vectors, U.row_range(n1, n2), part.row_range(n1, n2), 1);
    }
  });
  return {std::move(values), std::move(V)};
}

// Those of some rows of T, less the terms of rank one that join them to their neighbours.
Eigenpairs of_leaf(const Vector& diagonal, const Vector& off_diagonal, Range rows) {
  Matrix<double> T(rows.count, rows.count);
  for (Index i = 0; i < rows.count; ++i) T(i, i) = diagonal[rows.first + i];
  for (Index i = 1; i < rows.count; ++i) T(i, i - 1) = off_diagonal[rows.first + i - 1];
  if (rows.first > 0) T(0, 0) -= std::abs(off_diagonal[rows.first - 1]);
  if (rows.end() < std::ssize(diagonal))
    T(rows.count - 1, rows.count - 1) -= std::abs(off_diagonal[rows.end() - 1]);
  const auto all = [](const Vector& values) { return std::ssize(values); };
  Workers alone;
  return with_active_isa(
      [&](auto isa) { return SmallEigenKernels<isa.value>::leading(alone, T, all); });
}

}  // namespace

Eigenpairs tridiagonal_eigenpairs(Workers& workers, Vector diagonal, Vector off_diagonal,
                                  const std::function<Index(const Vector&)>& count) {
  const Index n = std::ssize(diagonal);
  const double size = norm(diagonal.data(), n) + norm(off_diagonal.data(), n - 1);
  if (!std::isfinite(size)) throw std::runtime_error("the matrix is not finite");
  const double unit = std::ldexp(1.0, std::ilogb(std::max(size, 0x1p-1000)));
  for (double& entry : diagonal) entry /= unit;
  for (double& entry : off_diagonal) entry /= unit;

  int n_blocks = 2;
  while (n > n_blocks * largest_leaf) n_blocks *= 2;
  std::vector<Eigenpairs> blocks(n_blocks);
  workers.run(n_blocks, [&](int i) {
    blocks[i] = of_leaf(diagonal, off_diagonal, share_of(n, i, n_blocks));
  });

  // Each round merges the blocks in pairs. While they are many, each thread takes whole pairs.
  const auto scaled_back = [&](Vector values) {
    for (double& value : values) value *= unit;
    return values;
  };
  for (; n_blocks > 1; n_blocks /= 2) {
    std::vector<Eigenpairs> joined(n_blocks / 2);
    const auto merge = [&](Workers team, int i) {
      const int upper = 2 * i;
      const double beta = off_diagonal[share_of(n, upper, n_blocks).end() - 1];
      joined[i] = merged(
          team, std::move(blocks[upper]), std::move(blocks[upper + 1]), beta,
          [&](const Vector& values) { return n_blocks > 2 ? n : count(scaled_back(values)); });
    };
    if (n_blocks > 2 && n_blocks >= workers.size())
      workers.run(n_blocks / 2, [&](int i) { merge(Workers(), i); });
    else
      for (int i = 0; i < n_blocks / 2; ++i) merge(workers, i);
    blocks = std::move(joined);
  }
  return {scaled_back(std::move(blocks[0].values)), std::move(blocks[0].vectors)};
}

}  // namespace hebbpca
