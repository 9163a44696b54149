#include "operators/standardization.hpp"

#include <cmath>
#include <limits>

namespace hebbpca {
namespace {

constexpr double smallest_scatter = 1e-295, largest_scatter = 1e305;

}  // namespace

bool is_within_rounding(const Moments& moments, Index j, double rounding) {
  return moments.scatter[j] <= moments.observed[j] * square(rounding * moments.mean[j]);
}

Standardized standardize(const Moments& moments, double degrees_of_freedom, bool center,
                         Vector scale, bool by_deviations, std::span<bool> is_constant) {
  const Index n = std::ssize(scale);
  Vector diagonal(n), centred(n);
  double total = 0;
  for (Index j = 0; j < n; ++j) {
    double scatter = moments.scatter[j] > smallest_scatter ? moments.scatter[j] : 0;
    is_constant[j] = is_constant[j] || scatter == 0;
    if (by_deviations && degrees_of_freedom > 0) {
      // A column with gaps has its own share of the rows.
      const double freedom = degrees_of_freedom - (moments.weight - moments.observed[j]);
      if (is_constant[j])
        scatter = 0;
      else if (freedom > 0)
        scale[j] = std::sqrt(scatter / freedom);
    }
    centred[j] = scatter / scale[j] / scale[j];
    diagonal[j] = centred[j] + (center ? 0 : moments.weight * square(moments.mean[j] / scale[j]));
    total += diagonal[j];
  }

  int exponent = 0;
  if (total < largest_scatter)
    std::frexp(total, &exponent);
  else
    total = std::numeric_limits<double>::infinity();
  exponent >>= 1;
  const double unit = std::ldexp(1.0, -exponent);
  for (Index j = 0; j < n; ++j) {
    if (diagonal[j] > 0) diagonal[j] = std::max(diagonal[j] * unit * unit, smallest_scatter);
    centred[j] = center ? diagonal[j] : centred[j] * unit * unit;
  }
  return {std::move(scale), std::move(diagonal), std::move(centred), exponent, total};
}

Frame frame_of(const Vector& centre, const Vector& scale, const Vector& diagonal, int exponent,
               double weight, const Decoding& decoding) {
  const Index n = std::ssize(centre), width = decoding.width(n);
  const double unit = std::ldexp(1.0, -exponent);
  const auto gain = [&](Index j) { return diagonal[j] > 0 ? unit / scale[j] : 0; };
  double trace = 0;
  bool are_near = true;
  for (Index j = 0; j < n; ++j) {
    trace += diagonal[j];
    are_near = are_near && weight * square(centre[j] * gain(j)) <= square(far_mean) * diagonal[j];
  }
  Frame frame{Vector(width), Vector(width), are_near ? trace / weight : 0, decoding};
  for (Index i = 0; i < width; ++i) {
    const Index j = decoding.columns.empty() ? i : decoding.columns[i];
    frame.centre[i] = centre.at(j);
    frame.gain[i] = gain(j);
  }
  return frame;
}

}  // namespace hebbpca
