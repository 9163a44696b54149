// The tile is taken in squares that stay in the first-level cache for both products. A register
// holds part of a row of W or H, and each entry of the tile is broadcast, so the same loop serves
// for the square and for its transpose. Meanwhile the tile's next rows are fetched from memory.
#include "operators/similarity/tile_products.hpp"
#include "platform/prefetching.hpp"
#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr Index square_side = 48;
constexpr int block_rows = register_count == 32 ? 8 : 4, most_packs = 3;

// C += AB, for `height` rows at a time and `packs` registers of columns.
template <int height, int packs>
void add_panel(In<double> A, In<double> B, View<double> C, Prefetcher& ahead, Index first = 0) {
  constexpr Index width = lanes<double>;
  Prefetcher in_registers = ahead;
  for (; first + height <= A.rows(); first += height) {
    Pack<double> sums[height][packs];
#pragma GCC unroll 24
    for (int at = 0; at < height * packs; ++at)
      sums[at / packs][at % packs] = load(C.row(first + at / packs) + at % packs * width);
    const double *a = A.row(first), *b = B.data();
    for (Index left = A.cols(); left > 0; --left, a += A.col_stride(), b += B.row_stride()) {
      in_registers.fetch();
#pragma GCC unroll 24
      for (int at = 0; at < height * packs; ++at)
        sums[at / packs][at % packs] +=
            broadcast(a[at / packs * A.row_stride()]) * load(b + at % packs * width);
    }
#pragma GCC unroll 24
    for (int at = 0; at < height * packs; ++at)
      store(C.row(first + at / packs) + at % packs * width, sums[at / packs][at % packs]);
  }
  ahead = in_registers;
  if constexpr (height > 1) add_panel<1, packs>(A, B, C, ahead, first);
}

constexpr Index panel_width = most_packs * lanes<double>;

void add_product(In<double> A, In<double> B, View<double> C, Prefetcher& ahead) {
  for (Index j = 0; j < C.cols(); j += panel_width) {
    const Index count = std::min(panel_width, C.cols() - j), packs = count / lanes<double>;
    const auto add = packs == 1   ? add_panel<block_rows, 1>
                     : packs == 2 ? add_panel<block_rows, 2>
                                  : add_panel<block_rows, 3>;
    add(A, B.col_range(j, count), C.col_range(j, count), ahead, 0);
  }
}

}  // namespace

template <Isa isa>
void TileKernels<isa>::add_products(const SymmetricTile& tile, In<double> W, View<double> H) {
  const auto& [rows, cols, T, is_in_cache] = tile;
  // A block's column of entries takes this many steps, in both products. Fetching runs a byte a
  // step faster than that needs.
  const Index n_steps = 2 * ceil_div(W.cols(), panel_width);
  const Index n_bytes = is_in_cache ? 0 : block_rows * Index{sizeof(double)} + n_steps;
  for (Index i = 0; i < rows.count; i += square_side) {
    const Index height = std::min(square_side, rows.count - i);
    Prefetcher ahead({reinterpret_cast<const std::byte*>(T.row(i + height)), n_bytes}, n_steps);
    for (Index j = 0; j < cols.count; j += square_side) {
      const Index width = std::min(square_side, cols.count - j);
      const In<double> square = T.row_range(i, height).col_range(j, width);
      const Index row = rows.first + i, col = cols.first + j;
      add_product(square, W.row_range(col, width), H.row_range(row, height), ahead);
      if (tile.is_mirrored())
        add_product(square.t(), W.row_range(row, height), H.row_range(col, width), ahead);
    }
  }
}

template struct TileKernels<this_isa>;

}  // namespace hebbpca
