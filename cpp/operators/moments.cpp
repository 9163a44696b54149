#include "operators/moments.hpp"

#include <stdexcept>

namespace hebbpca {

void Moments::merge(const Moments& other) {
  if (other.mean.size() != mean.size()) throw std::invalid_argument("the widths differ");
  const double total = weight + other.weight;
  const double share = total > 0 ? other.weight / total : 0;
  for (std::size_t j = 0; j < mean.size(); ++j) {
    const double step = other.mean[j] - mean[j];
    // Stepping from the heavier side keeps a far, faint mean from rounding the result.
    mean[j] = share > 0.5 ? other.mean[j] - weight / total * step : mean[j] + share * step;
    scatter[j] += other.scatter[j] + weight * share * step * step;
    magnitude[j] = std::max(magnitude[j], other.magnitude[j]);
  }
  rows += other.rows;
  weight = total;
}

void Moments::unshift(const Vector& shift) {
  const double inverse_weight = weight > 1e-300 ? 1 / weight : 0;
  for (std::size_t j = 0; j < mean.size(); ++j) {
    const double offset = mean[j] * inverse_weight;
    const double remaining = scatter[j] - offset * mean[j];
    scatter[j] = remaining < 0 ? 0 : remaining;  // a NaN passes through
    mean[j] = shift[j] + offset;
  }
}

}  // namespace hebbpca
