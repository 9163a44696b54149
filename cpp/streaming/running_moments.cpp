#include "streaming/running_moments.hpp"

#include <cmath>

namespace hebbpca {
namespace {

constexpr double least_weight = 1e-300;  // whose inverse is finite

double share(double part, double whole) { return whole > least_weight ? part / whole : 0; }

// a + b, and its rounding error (Knuth's two-sum)
std::pair<double, double> exact_sum(double a, double b) {
  const double sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

double step_between(const RunningMoments& a, const RunningMoments& b, Index j) {
  return (b.moments.mean[j] - a.moments.mean[j]) + (b.mean_remainder[j] - a.mean_remainder[j]);
}

}  // namespace

RunningMoments RunningMoments::of(Moments moments, double doubly_faded) {
  const std::size_t n = moments.mean.size();
  return {std::move(moments), Vector(n), doubly_faded, std::vector<bool>(n, true)};
}

double RunningMoments::degrees_of_freedom() const {
  const double weight = moments.weight;
  const double freedom = weight > 1e-150 ? weight - doubly_faded / weight : 0;
  return freedom > 1e-9 * weight ? freedom : 0;
}

RunningMoments RunningMoments::faded(double kept) const {
  RunningMoments result = *this;
  result.moments.weight *= kept;
  result.doubly_faded *= kept * kept;
  for (double& scatter : result.moments.scatter) scatter *= kept;
  for (double& observed : result.moments.observed) observed *= kept;
  return result;
}

RunningMoments RunningMoments::merged(const RunningMoments& later, double rounding) const {
  RunningMoments both = *this;
  Moments& total = both.moments;
  total.rows += later.moments.rows;
  total.weight += later.moments.weight;
  both.doubly_faded += later.doubly_faded;
  const double freedom = both.degrees_of_freedom();

  for (Index j = 0; j < n_features(); ++j) {
    total.observed[j] += later.moments.observed[j];
    const double mine = share(moments.observed[j], total.observed[j]);
    const double theirs = share(later.moments.observed[j], total.observed[j]);
    const double step = step_between(*this, later, j);
    // Start from the mean with more weight, so that a distant mean of little weight cannot add
    // its rounding error to the result.
    const RunningMoments& heavier = theirs > 0.5 ? later : *this;
    const double move = theirs > 0.5 ? -mine * step : theirs * step;
    std::tie(total.mean[j], both.mean_remainder[j]) =
        exact_sum(heavier.moments.mean[j], heavier.mean_remainder[j] + move);
    total.scatter[j] += later.moments.scatter[j] + moments.observed[j] * theirs * step * step;
    total.magnitude[j] = std::max(total.magnitude[j], later.moments.magnitude[j]);

    // A column that varied and then stuck at one value has a scatter that fades until it is tiny.
    // That is still real variance, and not rounding error.
    const bool is_stuck = !is_constant[j] && later.moments.scatter[j] == 0;
    const bool is_faint = total.scatter[j] <= total.observed[j] * square(rounding * total.mean[j]);
    const bool has_too_few_values = freedom > 0 && freedom <= total.weight - total.observed[j];
    both.is_constant[j] = total.scatter[j] == 0 || (is_faint && !is_stuck) || has_too_few_values;
  }
  return both;
}

Vector RunningMoments::diagonal(const Vector& gain, bool is_centred) const {
  Vector sizes(n_features());
  for (Index j = 0; j < n_features(); ++j) {
    sizes[j] = moments.scatter[j] * gain[j] * gain[j];
    if (!is_centred) sizes[j] += moments.weight * square(moments.mean[j] * gain[j]);
  }
  return sizes;
}

FadedWeights fade_weights(Vector weights, double half_life) {
  double doubly_faded = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double later_rows = weights.size() - 1 - i, fading = std::exp2(-later_rows / half_life);
    weights[i] *= fading;
    doubly_faded += weights[i] * fading;
  }
  return {std::move(weights), doubly_faded};
}

BatchFrame frame_for_batch(const Moments& batch, const RunningMoments& earlier, const Vector& gain,
                           bool is_centred, bool has_gaps) {
  const Index n = earlier.n_features();
  const Moments& old = earlier.moments;
  const Vector old_sizes = earlier.diagonal(gain, is_centred);
  Vector centre(n);
  double trace = 0;
  bool are_near = true;
  for (Index j = 0; j < n; ++j) {
    const double observed = old.observed[j] + batch.observed[j];
    if (is_centred && batch.observed[j] == 0) {
      centre[j] = old.mean[j];
    } else if (is_centred) {
      // About this point, the batch's scatter includes what the shift of the mean adds.
      const double step = (batch.mean[j] - old.mean[j]) - earlier.mean_remainder[j];
      centre[j] = batch.mean[j] - std::sqrt(share(old.observed[j], observed)) * step;
    }
    double size = batch.scatter[j] * gain[j] * gain[j];
    if (batch.observed[j] > 0)
      size += batch.observed[j] * square((batch.mean[j] - centre[j]) * gain[j]);
    trace += size;
    are_near = are_near &&
               observed * square(centre[j] * gain[j]) <= square(far_mean) * (old_sizes[j] + size);
  }
  Decoding decoding;
  decoding.has_gaps = has_gaps;
  if (has_gaps) decoding.fill = centre;
  const double spread = are_near ? share(trace, batch.weight) : 0;
  return {{std::move(centre), gain, spread, std::move(decoding)}, trace};
}

Vector row_between(const RunningMoments& a, const RunningMoments& b, const Vector& gain) {
  Vector row(a.n_features());
  for (Index j = 0; j < a.n_features(); ++j) {
    const double mine = a.moments.observed[j], theirs = b.moments.observed[j];
    row[j] = std::sqrt(mine * share(theirs, mine + theirs)) * step_between(a, b, j) * gain[j];
  }
  return row;
}

Rescaling rescaling(const Vector& diagonal, const Vector& from, const Vector& to, double kept) {
  const auto factor = [&](Index j) { return std::sqrt(kept) * to[j] / from[j]; };
  const Index largest = std::ranges::max_element(diagonal) - diagonal.begin();
  // Any factor suits a column that is all 0, and equal factors save work.
  Vector factors(diagonal.size(), diagonal[largest] > 0 ? factor(largest) : 1);
  double before = 0, after = 0;
  for (Index j = 0; j < std::ssize(diagonal); ++j) {
    if (diagonal[j] > 0) factors[j] = factor(j);
    before += diagonal[j];
    after += diagonal[j] * factors[j] * factors[j];
  }
  return {std::move(factors), before > 0 ? after / before : 1};
}

}  // namespace hebbpca
