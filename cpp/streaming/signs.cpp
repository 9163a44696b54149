#include "streaming/signs.hpp"

#include <cmath>

namespace hebbpca {
namespace {

// The least cosines at which a vector counts as its earlier self, and as akin to another.
constexpr double same_cosine = 0.2;
constexpr double akin_cosine = 0.05;

double largest_in_size(const double* values, Index count) {
  const auto is_smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  return count == 0 ? 0 : *std::max_element(values, values + count, is_smaller);
}

}  // namespace

void align_signs(Workers& workers, In<double> earlier, View<double> V) {
  const Index known = earlier.cols();
  const Matrix<double> cosines = inner_products(workers, earlier, V);
  for (Index j = 0; j < V.cols(); ++j) {
    double cue = j < known ? cosines(j, j) : 0;
    if (std::abs(cue) <= same_cosine) cue = largest_in_size(cosines.col(j), known);
    if (std::abs(cue) < akin_cosine) cue = largest_in_size(V.col(j), V.rows());
    for (Index i = 0; i < V.rows() && cue < 0; ++i) V(i, j) = -V(i, j);
  }
}

}  // namespace hebbpca
