// The two products of a tile of a symmetric matrix with a few vectors, in one read of the tile.
#pragma once

#include "linalg/matrix.hpp"
#include "platform/isa.hpp"

namespace hebbpca {

// W and H have contiguous rows, of a multiple of this many columns: a register of AVX-512.
constexpr Index tile_product_grain = 8;

// K[rows, cols], with contiguous rows. It lies below the diagonal, or `rows` and `cols` are equal.
struct SymmetricTile {
  Range rows, cols;
  View<const double> values;
  bool is_in_cache;

  bool is_mirrored() const { return rows.first != cols.first; }
};

template <Isa isa>
struct TileKernels {
  // H[rows] += T·W[cols], and for the mirror image H[cols] += Tᵀ·W[rows].
  static void add_products(const SymmetricTile& tile, In<double> W, View<double> H);
};

}  // namespace hebbpca
