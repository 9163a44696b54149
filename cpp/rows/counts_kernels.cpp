#include "rows/counts_kernels.hpp"

#include <cmath>
#include <limits>

#include "platform/simd.hpp"

namespace hebbpca {

template <Isa isa>
void CountKernels<isa>::residual_terms(const double* x, double* mu, double* squares, Index count,
                                       double theta, double bound) {
  // Where μ is 0, so is x. This keeps the gain finite there, and so the residual 0.
  constexpr double tiny = std::numeric_limits<double>::min();
  const double per_theta = 1 / theta, lowest = -bound;
  for (Index e = 0; e < count; ++e) {
    const double gain = 1 / std::sqrt(mu[e] + mu[e] * mu[e] * per_theta + tiny);
    const double y = std::max(std::min((x[e] - mu[e]) * gain, bound), lowest);
    const double of_zero = std::max(-mu[e] * gain, lowest);
    mu[e] = y - of_zero;
    squares[e] = (y - of_zero) * (y + of_zero);
  }
}

template <Isa isa>
void CountKernels<isa>::add_products(CsrLine line, const double* factors, double* sums) {
  for (Index first = 0; first < factors_at_once; first += lanes<double>) {
    const Pack<double> some = load(factors + first);
    for (Index e = 0; e < line.count; ++e) {
      double* const to = sums + line.indices[e] * factors_at_once + first;
      store(to, load(to) + line.values[e] * some);
    }
  }
}

template struct CountKernels<this_isa>;

}  // namespace hebbpca
