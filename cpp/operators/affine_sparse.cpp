// The scores of a few sparse rows, as (x / scale)Cᵀ − (centre / scale)Cᵀ in float64. A sparse
// operator would first rearrange all of C, which takes longer than looking up their entries in it.
#include <atomic>
#include <cmath>

#include "linalg/blas.hpp"
#include "operators/affine.hpp"
#include "rows/csr_blocks.hpp"

namespace hebbpca {
namespace {

// Scores this much shorter than the centre may have lost ten bits in the subtraction.
constexpr double shortest_scores = 0x1p-10;

struct CentreScores {
  Matrix<double> scores;  // (centre / scale)Cᵀ, as a column
  double length = 0;      // ‖centre / scale‖
};

template <class T>
CentreScores scores_of_centre(const ComponentModel<T>& model) {
  const Index k = model.components.rows(), n = model.components.cols();
  CentreScores found{Matrix<double>(k, 1)};
  if (are_all(model.centre, 0)) return found;
  auto centre = Matrix<double>::uninitialized(n, 1);
  std::ranges::copy(model.centre, centre.data());
  if (!are_all(model.scale, 1))
    for (Index j = 0; j < n; ++j) centre(j, 0) /= model.scale[j];
  thin_forward<double, T>(model.components, {}, centre, found.scores);
  found.length = std::sqrt(dot(centre.data(), centre.data(), n));
  return found;
}

// (E / scale)Cᵀ, with a column for each row of the block
template <class T>
Matrix<double> products_of(const CsrBlock& E, const ComponentModel<T>& model) {
  Vector values(E.values, E.values + E.starts[E.rows.count]);
  if (!model.scale.empty())
    for (Index e = 0; e < std::ssize(values); ++e) values[e] /= model.scale[E.columns[e]];
  auto products = Matrix<double>::uninitialized(model.components.rows(), E.rows.count);
  for (Index c = 0; c < products.rows(); ++c) {
    const T* const component = model.components.row(c);
    for (Index i = 0; i < E.rows.count; ++i) {
      double sum = 0;
      for (Index e = E.starts[i]; e < E.starts[i + 1]; ++e)
        sum += values[e] * component[E.columns[e]];
      products(c, i) = sum;
    }
  }
  return products;
}

}  // namespace

template <class T>
bool to_scores(const ComponentModel<T>& model, const CsrMatrix& X, View<T> scores,
               Workers& workers) {
  const Index k = model.components.rows();
  if (!model.is_usable() || X.cols != model.components.cols() || scores.cols() != k) return false;
  X.check_structure();
  const CentreScores centre = scores_of_centre(model);
  std::atomic<bool> is_accurate = true;
  workers.split(X.rows, 2.0 * k * (X.nonzeros() + X.rows), [&](Range rows) {
    for_each_block_of(X, rows, 0, [&](const CsrBlock& block) {
      const Matrix<double> products = products_of(block, model);
      for (Index i = 0; i < block.rows.count; ++i) {
        T* const row = scores.row(block.rows.first + i);
        double squares = 0;
        for (Index c = 0; c < k; ++c) {
          const double score = products(c, i) - centre.scores(c, 0);
          squares += score * score;
          row[c] = static_cast<T>(model.deviations.empty() ? score : score / model.deviations[c]);
          if (!std::isfinite(row[c])) is_accurate = false;
        }
        if (std::sqrt(squares) < shortest_scores * centre.length) is_accurate = false;
      }
    });
  });
  return is_accurate;
}

template bool to_scores(const ComponentModel<float>&, const CsrMatrix&, View<float>, Workers&);
template bool to_scores(const ComponentModel<double>&, const CsrMatrix&, View<double>, Workers&);

}  // namespace hebbpca
