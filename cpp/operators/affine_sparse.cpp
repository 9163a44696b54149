// The scores of a few sparse rows, as (x / scale)Cᵀ − (centre / scale)Cᵀ in float64. A sparse
// operator would first rearrange all of C, which takes longer than looking up their entries in it.
#include <atomic>
#include <cmath>

#include "linalg/blas.hpp"
#include "operators/affine.hpp"
#include "rows/csr_blocks.hpp"

namespace hebbpca {
namespace {

// A value that is within this share of its column's centre would lose ten bits or more.
constexpr double nearest_to_centre = 0x1p-10;

// (centre / scale)Cᵀ, as a column
template <class T>
Matrix<double> scores_of_centre(const ComponentModel<T>& model) {
  const Index k = model.components.rows(), n = model.components.cols();
  Matrix<double> scores(k, 1);
  if (are_all(model.centre, 0)) return scores;
  auto centre = Matrix<double>::uninitialized(n, 1);
  std::ranges::copy(model.centre, centre.data());
  if (!are_all(model.scale, 1))
    for (Index j = 0; j < n; ++j) centre(j, 0) /= model.scale[j];
  thin_forward<double, T>(model.components, {}, centre, scores);
  return scores;
}

// Whether any value of the block is too near its centre to be centred after the product.
bool would_cancel(const CsrBlock& E, PerColumn centre, RepeatAdder& repeats) {
  const Index n_entries = E.starts[E.rows.count];
  std::vector<std::int32_t> columns(E.columns, E.columns + n_entries);
  Vector values(E.values, E.values + n_entries);
  for (Index i = 0; i < E.rows.count; ++i) {
    const Index first = E.starts[i];
    const Index count =
        repeats.add_up(columns.data() + first, values.data() + first, E.starts[i + 1] - first);
    for (Index e = first; e < first + count; ++e) {
      const double own = centre[columns[e]];
      if (std::abs(values[e] - own) < nearest_to_centre * std::abs(own)) return true;
    }
  }
  return false;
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
  const Matrix<double> of_centre = scores_of_centre(model);
  std::atomic<bool> is_accurate = true;
  workers.split(X.rows, 2.0 * k * (X.nonzeros() + X.rows), [&](Range rows) {
    RepeatAdder repeats(X.cols);
    for_each_block_of(X, rows, 0, [&](const CsrBlock& block) {
      if (!model.centre.empty() && would_cancel(block, model.centre, repeats)) is_accurate = false;
      if (!is_accurate) return;
      const Matrix<double> products = products_of(block, model);
      for (Index i = 0; i < block.rows.count; ++i) {
        T* const row = scores.row(block.rows.first + i);
        for (Index c = 0; c < k; ++c) {
          const double score = products(c, i) - of_centre(c, 0);
          row[c] = static_cast<T>(model.deviations.empty() ? score : score / model.deviations[c]);
          if (!std::isfinite(row[c])) is_accurate = false;
        }
      }
    });
  });
  return is_accurate;
}

template bool to_scores(const ComponentModel<float>&, const CsrMatrix&, View<float>, Workers&);
template bool to_scores(const ComponentModel<double>&, const CsrMatrix&, View<double>, Workers&);

}  // namespace hebbpca
