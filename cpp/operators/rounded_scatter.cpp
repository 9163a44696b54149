// The threads round a stretch of rows together, and then share out the blocks of its scatter. So
// there is one sum, and the work and the result are the same for any number of threads.
#include "linalg/tall.hpp"
#include "operators/dense.hpp"
#include "operators/rounded_kernels.hpp"
#include "operators/rounding_bound.hpp"
#include "operators/tiled_gram.hpp"

namespace hebbpca {
namespace {

using Patch = RoundedPatch;

// Calls body(kernels), where they exist.
template <class Body>
void with_rounded_kernels(Body body) {
  with_active_isa([&](auto isa) {
    if constexpr (isa.value != Isa::portable) body(RoundedKernels<isa.value>());
  });
}

enum class Values { integers, to_round };

// Writes the tile of a matrix that starts at a row.
using Reader = std::function<void(Index first_row, View<float> tile)>;

// A stretch of rows as patches, with those of the same columns one after another.
class Patches {
 public:
  Patches(Index n, Index most_tiles, Values values, Workers& workers)
      : n_(n),
        n_strips_(ceil_div(n, Patch::cols)),
        are_exact_(values == Values::integers),
        workers_(workers),
        patches_(Matrix<Patch>::uninitialized(most_tiles, n_strips_)),
        tiles_(Matrix<float>::uninitialized(
            staggered_length<float>(n_strips_ * Patch::cols),
            Patch::rows * std::min<Index>(workers.size(), most_tiles))) {}

  void fill(Range rows, const Reader& read) {
    n_tiles_ = ceil_div(rows.count, Patch::rows);
    const int n_parts = workers_.threads_for(16.0 * rows.count * n_, n_tiles_);
    workers_.run(n_parts, [&](int part) {
      const Range own = share_of(n_tiles_, part, n_parts);
      const View<float> Z = tiles_.col_range(part * Patch::rows, Patch::rows).t();
      for (Index tile = own.first; tile < own.end(); ++tile) {
        const Index first = rows.first + tile * Patch::rows;
        const Index count = std::min(Patch::rows, rows.end() - first);
        read(first, Z.row_range(0, count).col_range(0, n_));
        for (Index i = 0; i < Patch::rows; ++i)  // zeros pad the last patches
          std::fill(Z.row(i) + (i < count ? n_ : 0), Z.row(i) + n_strips_ * Patch::cols, 0.0F);
        for (Index strip = 0; strip < n_strips_; ++strip)
          fill_patch(Z.col_range(strip * Patch::cols, Patch::cols),
                     first / Patch::rows * n_strips_ + strip, patches_(tile, strip));
      }
    });
  }

  // Adds to the lower triangle of S, and raises each column's largest step.
  void add_to(View<double> S, Vector& steps) const {
    const Index n_blocks = n_strips_ * (n_strips_ + 1) / 2;
    // A part has no sums of its own, so it can be small, and no thread waits long for the last.
    const int n_threads = workers_.threads_for(0.3 * n_ * n_ * n_tiles_ * Patch::rows, n_blocks);
    const int n_parts = n_threads == 1 ? 1 : std::min(Index{16} * n_threads, n_blocks);
    workers_.run(n_parts, [&](int part) {
      const Range own = share_of(n_blocks, part, n_parts);
      for (Index j = 0, block = 0; j < n_strips_ && block < own.end(); ++j) {
        checkpoint();
        for (Index i = j; i < n_strips_; ++i, ++block) {
          if (block < own.first || block >= own.end()) continue;
          add_block(i, j, S);
          if (i == j && !are_exact_) raise_steps(j, steps);
        }
      }
    });
  }

 private:
  Range columns_of(Index strip) const {
    return {strip * Patch::cols, std::min(Patch::cols, n_ - strip * Patch::cols)};
  }

  void fill_patch(In<float> Z, Index number, Patch& patch) const {
    with_rounded_kernels([&](auto kernels) {
      are_exact_ ? kernels.copy(Z, patch) : kernels.round(Z, number, patch);
    });
  }

  void add_block(Index i, Index j, View<double> S) const {
    const Range rows = columns_of(i), cols = columns_of(j);
    with_rounded_kernels([&](auto kernels) {
      const auto add = are_exact_ ? kernels.add_exact_products : kernels.add_products;
      add(patches_.col(i), patches_.col(j), n_tiles_,
          S.row_range(rows.first, rows.count).col_range(cols.first, cols.count));
    });
  }

  void raise_steps(Index strip, Vector& steps) const {
    const Range cols = columns_of(strip);
    for (Index tile = 0; tile < n_tiles_; ++tile)
      for (Index j = 0; j < cols.count; ++j)
        steps[cols.first + j] =
            std::max<double>(steps[cols.first + j], patches_(tile, strip).steps[j]);
  }

  Index n_, n_strips_, n_tiles_ = 0;
  bool are_exact_;
  Workers& workers_;
  Matrix<Patch> patches_;
  Matrix<float> tiles_;  // one for each thread, transposed; together they can take huge pages
};

struct RoundedScatter {
  Matrix<double> S;
  Vector steps;  // each column's largest
};

RoundedScatter scatter_of(Index n_rows, Index n, Values values, Workers& workers,
                          const Reader& read) {
  // Each thread fills a tile, and a block of S is loaded once for a good many. Sums of products of
  // centred bytes fit 32 bits over no more than `most`.
  constexpr Index least = 16, most = 96;
  const Index n_tiles =
      std::min({round_up(least, workers.size()), most, ceil_div(n_rows, Patch::rows)});
  Patches patches(n, n_tiles, values, workers);
  std::vector<Matrix<double>> sum;
  sum.push_back(zeros(workers, n, n));
  Vector steps(n);
  for (Index first = 0; first < n_rows; first += n_tiles * Patch::rows) {
    patches.fill({first, std::min(n_tiles * Patch::rows, n_rows - first)}, read);
    patches.add_to(sum[0], steps);
  }
  return {sum_symmetric(workers, std::move(sum)), std::move(steps)};
}

}  // namespace

std::unique_ptr<FormedMatrix> DenseOperator::form(Precision precision) {
  if (precision != Precision::int16) return LocalOperator::form(precision);
  const auto read_z = [&](Index row, View<float> tile) {
    read_tile(*X_, weights_, frame_, row, 0, tile);
  };
  auto [S, steps] = scatter_of(n_rows_, n_features_, Values::to_round, workers_, read_z);
  ErrorBound bound = random_rounding_bound(S, std::move(steps), n_rows_);
  return std::make_unique<StoredScatter>(std::move(S), workers_, std::move(bound));
}

// Σ(q − δ)(q − δ)ᵀ = Σqqᵀ − δsᵀ − (s − Nδ)δᵀ, for the integers q = x − c, where c is the whole
// number nearest the centre, δ = centre − c and s = Σq. One more column, of ones, gives s.
Matrix<double> DenseOperator::scatter_of_bytes() {
  const Index n = n_features_;
  Frame whole{frame_.centre, Vector(n, 1)};
  for (double& c : whole.centre) c = std::clamp(std::round(c), -128.0, 255.0);
  const auto read_q = [&](Index row, View<float> tile) {
    read_tile(*X_, {}, whole, row, 0, tile.col_range(0, n));
    for (Index i = 0; i < tile.rows(); ++i) tile(i, n) = 1;
  };
  const Matrix<double> Q = scatter_of(n_rows_, n + 1, Values::integers, workers_, read_q).S;

  Vector delta = frame_.centre;
  for (Index j = 0; j < n; ++j) delta[j] -= whole.centre[j];
  const double* s = Q.col(n);
  auto S = Matrix<double>::uninitialized(n, n);
  workers_.split(n, 16.0 * n * n, [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j) {
      checkpoint();
      for (Index i = 0; i < n; ++i)
        S(i, j) = (Q(i, j) - delta[i] * s[j] - (s[i] - n_rows_ * delta[i]) * delta[j]) *
                  frame_.gain[i] * frame_.gain[j];
    }
  });
  return S;
}

}  // namespace hebbpca
