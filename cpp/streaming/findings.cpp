#include "streaming/findings.hpp"

#include <cmath>

namespace hebbpca {

void Findings::trim(const Request& request, double zero) {
  double sum = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (values[i] <= zero || i >= request.rank) values[i] = 0;
    if (i > 0) values[i] = std::min(values[i], values[i - 1]);
    sum += values[i];
    if (request.share > 0 && sum > request.share * request.trace) values.resize(i + 1);
  }
  vectors.keep_columns(std::ssize(values));
}

void Findings::set_unexplained(double rest, const Request& request, double zero) {
  const Index k = vectors.cols();
  const bool is_any_left = k < std::min(vectors.rows(), request.rank);
  unexplained = is_any_left && rest > (1 + std::sqrt(k)) * zero ? rest : 0;
}

void Findings::check_small_columns(const Vector& diagonal, const Request& request, double zero) {
  constexpr double own_share = 1e-3;  // of a column's variance, well above what rounding leaves
  const double level = zero / harmful_rounding;
  const Index k = std::ssize(values), rank = std::min(vectors.rows(), request.rank);
  const Index n_clear = std::ranges::count_if(values, [&](double value) { return value >= level; });
  if (n_clear >= rank || (n_clear == k && unexplained >= level)) return;

  for (Index j = 0; j < vectors.rows(); ++j) {
    if (diagonal[j] == 0 || diagonal[j] >= level) continue;
    double own = diagonal[j];
    for (Index i = 0; i < n_clear; ++i) own -= values[i] * vectors(j, i) * vectors(j, i);
    if (own > own_share * diagonal[j]) {
      limiting_column = std::ranges::max_element(diagonal) - diagonal.begin();
      return;
    }
  }
}

}  // namespace hebbpca
