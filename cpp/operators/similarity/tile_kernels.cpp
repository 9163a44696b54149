// The tile is taken in squares that stay in the first-level cache for both products. A register
// holds part of a row of W or H, and each entry of the tile is broadcast, so the same loop serves
// for the square and for its transpose. Meanwhile the tile's next rows are fetched from memory.
#include <cstdint>

#include "operators/similarity/tile_products.hpp"
#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr Index square_side = 48, cache_line = 64;
constexpr int block_rows = register_count == 32 ? 8 : 4, most_packs = 3;

// Memory to fetch, a few bytes in each step of the inner loop. It may lie past the matrix's end.
struct Ahead {
  std::uintptr_t address, step;
};

// C += AB, for `height` rows at a time and `packs` registers of columns.
template <int height, int packs>
void add_panel(In<double> A, In<double> B, View<double> C, Ahead& ahead, Index first = 0) {
  constexpr Index width = lanes<double>;
  std::uintptr_t address = ahead.address;
  for (; first + height <= A.rows(); first += height) {
    Pack<double> sums[height][packs];
#pragma GCC unroll 24
    for (int at = 0; at < height * packs; ++at)
      sums[at / packs][at % packs] = load(C.row(first + at / packs) + at % packs * width);
    const double *a = A.row(first), *b = B.data();
    for (Index left = A.cols(); left > 0; --left, a += A.col_stride(), b += B.row_stride()) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(address += ahead.step), 0, 2);
#pragma GCC unroll 24
      for (int at = 0; at < height * packs; ++at)
        sums[at / packs][at % packs] +=
            broadcast(a[at / packs * A.row_stride()]) * load(b + at % packs * width);
    }
#pragma GCC unroll 24
    for (int at = 0; at < height * packs; ++at)
      store(C.row(first + at / packs) + at % packs * width, sums[at / packs][at % packs]);
  }
  ahead.address = address;
  if constexpr (height > 1) add_panel<1, packs>(A, B, C, ahead, first);
}

constexpr Index panel_width = most_packs * lanes<double>;

void add_product(In<double> A, In<double> B, View<double> C, Ahead& ahead) {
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
  // An entry takes this many steps, in both products, so its 8 bytes are spread over them.
  const double steps_per_entry = 2.0 * ceil_div(W.cols(), panel_width) / block_rows;
  const double step = is_in_cache ? 0 : std::min<double>(8 / steps_per_entry + 1, cache_line);
  for (Index i = 0; i < rows.count; i += square_side) {
    const Index height = std::min(square_side, rows.count - i);
    Ahead ahead{reinterpret_cast<std::uintptr_t>(T.row(i)) + 8 * height * T.row_stride(),
                static_cast<std::uintptr_t>(step)};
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
