#include "linalg/secular_kernels.hpp"

#include <cmath>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr double epsilon = 0x1p-52;
constexpr int most_steps = 200;  // about 4 are usual, and at worst each halves the bracket

// Some of f's terms, and their derivative
struct Terms {
  double sum, slope;
};

Terms terms(const Vector& d, const Vector& z, Range poles, SecularRoot at) {
  constexpr Index L = lanes<double>;
  Pack<double> sums{}, slopes{};
  Index j = poles.first;
  for (; j + L <= poles.end(); j += L) {
    const Pack<double> ratios = load(&z[j]) / ((load(&d[j]) - at.pole) - at.offset);
    sums += ratios * load(&z[j]);
    slopes += ratios * ratios;
  }
  Terms total{sum_of_lanes<double, L>(sums), sum_of_lanes<double, L>(slopes)};
  for (; j < poles.end(); ++j) {
    const double ratio = z[j] / at.below(d[j]);
    total.sum += ratio * z[j];
    total.slope += ratio * ratio;
  }
  return total;
}

// The next offset. The terms on each side are modelled by a constant and the nearest pole, with the
// same sum and slope, and that model's root is taken (Li 1993).
double model_root(const Vector& d, Index i, SecularRoot at, Terms left, Terms right) {
  const double to_left = at.below(d[i]), left_weight = to_left * to_left * left.slope;
  double constant = 1 + left.sum + right.sum - to_left * left.slope;
  if (i + 1 == std::ssize(d)) return left_weight / constant;

  const double to_right = at.below(d[i + 1]), right_weight = to_right * to_right * right.slope;
  constant -= to_right * right.slope;
  // One of p and q is 0, and the offset t solves constant·t² − a·t + b = 0.
  const double p = d[i] - at.pole, q = d[i + 1] - at.pole;
  const double a = constant * (p + q) + left_weight + right_weight;
  const double b = left_weight * q + right_weight * p;
  const double radical = std::sqrt(std::abs(a * a - 4 * b * constant));
  return a > 0 ? 2 * b / (a + radical) : (a - radical) / (2 * constant);
}

}  // namespace

template <Isa isa>
SecularRoot SecularKernels<isa>::root(const Vector& d, const Vector& z, Index i) {
  const Index n = std::ssize(d);
  const bool is_last = i + 1 == n;
  double low = 0, high = is_last ? 0 : d[i + 1] - d[i];  // offsets that bracket the root
  for (Index j = 0; j < n && is_last; ++j) high += 2 * z[j] * z[j];

  SecularRoot at{d[i], high / 2};
  for (int step = 0; step < most_steps; ++step) {
    const Terms left = terms(d, z, {0, i + 1}, at), right = terms(d, z, {i + 1, n - i - 1}, at);
    const double f = 1 + left.sum + right.sum;
    if (std::abs(f) <= epsilon * (1 + right.sum - left.sum)) break;
    if (step == 0 && f < 0 && !is_last) {  // the root is nearer to the pole on its right
      at = {d[i + 1], -at.offset};
      high = 0;
    }
    (f < 0 ? low : high) = at.offset;

    double next = model_root(d, i, at, left, right);
    if (std::abs(next - at.offset) <= 2 * epsilon * std::abs(at.offset)) break;
    if (!(low < next && next < high)) next = (low + high) / 2;
    if (next == low || next == high) break;
    at.offset = next;
  }
  return at;
}

// z_j² = Π_i (λ_i − d_j) / Π_{i≠j} (d_i − d_j)
template <Isa isa>
void SecularKernels<isa>::fit_weights(const Vector& d, const std::vector<SecularRoot>& roots,
                                      Range entries, Vector& z) {
  const double* const own = &d[entries.first];
  Vector squares(entries.count);
  for (Index j = 0; j < entries.count; ++j) squares[j] = -roots[entries.first + j].below(own[j]);
  for (Index i = 0; i < std::ssize(d); ++i) {
    const SecularRoot root = roots[i];
    const double pole = d[i];
    const auto multiply = [&](Index first, Index end) {
      for (Index j = first; j < end; ++j) squares[j] *= root.below(own[j]) / (own[j] - pole);
    };
    multiply(0, std::min(i - entries.first, entries.count));
    multiply(std::max<Index>(i - entries.first + 1, 0), entries.count);
  }
  for (Index j = 0; j < entries.count; ++j)
    z[entries.first + j] = std::copysign(std::sqrt(squares[j]), z[entries.first + j]);
}

template <Isa isa>
void SecularKernels<isa>::eigenvector(const Vector& d, const Vector& z, SecularRoot root,
                                      double* u) {
  for (std::size_t j = 0; j < d.size(); ++j) u[j] = z[j] / root.below(d[j]);
}

template struct SecularKernels<this_isa>;

}  // namespace hebbpca
