#include "operators/moments.hpp"

#include <stdexcept>

namespace hebbpca {

void Moments::merge(const Moments& other) {
  if (other.mean.size() != mean.size()) throw std::invalid_argument("the widths differ");
  merge_columns(other, {0, std::ssize(mean)});
}

void Moments::merge_columns(const Moments& other, Range columns) {
  for (Index j = columns.first; j < columns.end(); ++j) {
    const double total = observed[j] + other.observed[j];
    const double inverse = total > 1e-300 ? 1 / total : 0;
    const double mine = observed[j] * inverse, theirs = other.observed[j] * inverse;
    const double step = other.mean[j] - mean[j];
    // Start from the mean with more weight, so that a distant mean of little weight cannot add
    // its rounding error to the result.
    mean[j] = theirs > 0.5 ? other.mean[j] - mine * step : mean[j] + theirs * step;
    scatter[j] += other.scatter[j] + observed[j] * theirs * step * step;
    magnitude[j] = std::max(magnitude[j], other.magnitude[j]);
    observed[j] = total;
  }
  if (columns.first > 0) return;
  rows += other.rows;
  weight += other.weight;
}

void Moments::unshift(const Vector& shift) {
  for (std::size_t j = 0; j < mean.size(); ++j) {
    const double offset = mean[j] * (observed[j] > 1e-300 ? 1 / observed[j] : 0);
    const double remaining = scatter[j] - offset * mean[j];
    scatter[j] = remaining < 0 ? 0 : remaining;  // a NaN passes through
    mean[j] = shift[j] + offset;
  }
}

}  // namespace hebbpca
