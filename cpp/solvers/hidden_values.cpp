#include "solvers/hidden_values.hpp"

#include <cmath>
#include <numbers>

namespace hebbpca {
namespace {

constexpr double chance_of_a_miss = 1e-6;  // for each eigenvalue
constexpr Index most_followed = 8;         // start vectors that are followed; more gain little

// √n·qᵀu has a density of at most this: that of a cube's largest slice (Ball 1986) for uniform
// entries, and a little above the normal one.
constexpr double highest_density = 0.41;

// For m random start vectors, √n·‖Q₁ᵀu‖ is below this with a probability of `chance_of_a_miss`.
double least_likely_overlap(Index m) {
  const double unit_ball = std::pow(std::numbers::pi, m / 2.0) / std::tgamma(m / 2.0 + 1);
  return std::pow(chance_of_a_miss / unit_ball, 1.0 / m) / highest_density;
}

// A·entries·diag(1/(μ − θ))·residualsᵀ, which is A times one cycle's factor of G
Matrix<double> times_cycle(In<double> A, const Cycle& cycle, double value) {
  Matrix<double> along(A.rows(), cycle.entries.cols()), result(A.rows(), cycle.residuals.rows());
  multiply(A, cycle.entries.row_range(0, A.cols()), along);
  for (Index j = 0; j < along.cols(); ++j)
    for (Index i = 0; i < along.rows(); ++i) along(i, j) /= value - cycle.values[j];
  multiply(along, cycle.residuals.t(), result);
  return result;
}

}  // namespace

HiddenValues::HiddenValues(Index n, Index width)
    : n_(n),
      followed_(std::min(width, most_followed)),
      least_likely_overlap_(least_likely_overlap(followed_)) {}

void HiddenValues::restart_after(Cycle ended) { earlier_.push_back(std::move(ended)); }

double HiddenValues::overlap_bound(double value, const Cycle& latest) const {
  Matrix<double> G(followed_, followed_);
  for (Index i = 0; i < followed_; ++i) G(i, i) = std::sqrt(n_);
  for (const Cycle& cycle : earlier_) {
    if (cycle.residuals.rows() == 0) return 0;  // its basis spanned the whole space
    G = times_cycle(G, cycle, value);
  }
  if (latest.residuals.rows() == 0) return 0;
  G = times_cycle(G, latest, value);
  return norm(G.data(), G.size());
}

bool HiddenValues::rules_out(double value, const Cycle& latest) const {
  return overlap_bound(value, latest) <= least_likely_overlap_;
}

// ‖G‖ rises towards each Ritz value, so it is tested at the ends of each stretch between margins.
bool HiddenValues::rules_out_all(const Vector& margins, const Cycle& latest) const {
  const Vector& values = latest.values;
  for (Index i = std::ssize(margins) - 1; i > 0; --i) {
    const double low = values[i] + margins[i], high = values[i - 1] - margins[i - 1];
    if (low < high && !(rules_out(low, latest) && rules_out(high, latest))) return false;
  }
  return rules_out(values[0] + margins[0], latest);
}

// One eigenvector has a part of about √(m/n) along m start vectors, and a mixture of many has more.
bool HiddenValues::may_mix_eigenvectors(const Vector& margins, const Cycle& latest) const {
  const double longest_part = std::sqrt(followed_) + 3;  // √n times; 1 in 10⁵ is longer
  const Index k = std::ssize(margins), near = std::min(k + followed_, latest.residuals.cols());
  Vector residuals(near);
  for (Index j = 0; j < near; ++j)
    residuals[j] = norm(latest.residuals.col(j), latest.residuals.rows());

  for (Index i = k - 1; i >= 0; --i) {
    const double value = latest.values[i] + margins[i];
    double squares = 0;
    for (Index j = 0; j < near; ++j)
      squares += std::pow(residuals[j] / (value - latest.values[j]), 2);
    const double overlap_if_single = longest_part * std::sqrt(squares);
    if (overlap_bound(value, latest) > std::max(least_likely_overlap_, overlap_if_single))
      return true;
  }
  return false;
}

}  // namespace hebbpca
