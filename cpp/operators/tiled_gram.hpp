#pragma once

#include <functional>

#include "linalg/matrix.hpp"
#include "operators/capabilities.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

// Puts the tile of a matrix A at (rows, cols) into `memory`, in either order, and returns it.
template <class T>
using TileReader = std::function<View<T>(Range rows, Range cols, T* memory)>;

template <class T>
constexpr Index usual_tile_rows = 3072 / sizeof(T);

// AᵀA for a matrix that is read a tile at a time. Tiles are multiplied in T and summed in float64.
template <class T>
Matrix<double> tiled_gram(Workers& workers, Index rows, Index cols, const TileReader<T>& read,
                          Index tile_rows = usual_tile_rows<T>);

// The same in float32 or float64, for a reader that takes the memory of either.
template <class Reader>
Matrix<double> tiled_gram(Precision precision, Workers& workers, Index rows, Index cols,
                          const Reader& read) {
  if (precision == Precision::float32) return tiled_gram<float>(workers, rows, cols, read);
  return tiled_gram<double>(workers, rows, cols, read);
}

// Adds the other matrices' lower triangles to the first's, and mirrors it into its upper one.
Matrix<double> sum_symmetric(Workers& workers, std::vector<Matrix<double>> triangles);

}  // namespace hebbpca
