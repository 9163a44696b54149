// Sanger's rule, a row at a time. With o_i = w_iᵀz,
//
//   g_i = o_i (z − Σ_{j≤i} o_j w_j),   w_i += g_i / max(e_i, ‖g_i‖/η),
//
// where e_i is a fading sum of o_i². The step is thus about 1/(λ_i × the rows remembered),
// whatever the data's scale, and no row moves a weight by more than η.
#include "streaming/sanger_update.hpp"

#include <cmath>

#include "linalg/blas.hpp"

namespace hebbpca {
namespace {

constexpr double longest_move = 0.3;  // η
constexpr double jitter = 1e-3;

// Old outputs fade so that step t is about 6/(λt), which has Ση = ∞ and Ση² < ∞.
double retention_at(Index t) { return 1 - 5.0 / (t + 20); }

// Turns z into what the neurons leave unexplained.
void learn_row(double* z, View<double> W, Vector& energies, double retention, Vector& outputs) {
  const Index n = W.rows();
  for (Index i = 0; i < W.cols(); ++i) outputs[i] = dot(W.col(i), z, n);
  for (Index i = 0; i < W.cols(); ++i) {
    double* w = W.col(i);
    const double o = outputs[i];
    for (Index j = 0; j < n; ++j) z[j] -= o * w[j];
    energies[i] = retention * energies[i] + o * o;
    const double divisor =
        std::max(energies[i], std::abs(o) * std::sqrt(dot(z, z, n)) / longest_move);
    const double step = divisor > 0 ? o / divisor : 0;
    for (Index j = 0; j < n; ++j) w[j] += step * z[j];
  }
}

// The earlier rows' scatter along a new weight vector, from its cosines with the old ones: that
// of the one within 45° of it; else their blend, if it is within 45° of their span; else none.
double inherited_scatter(const double* cosines, const Vector& scatters) {
  double blend = 0, in_span = 0;
  for (std::size_t j = 0; j < scatters.size(); ++j) {
    const double share = cosines[j] * cosines[j];
    if (share > 0.5) return scatters[j];
    blend += share * scatters[j];
    in_span += share;
  }
  return in_span > 0.5 ? blend / in_span : 0;
}

}  // namespace

Neurons sanger_update(Workers& workers, LocalOperator& batch, const Neurons& state,
                      Index rows_before, Random& random) {
  const Index n = state.W.rows(), k = state.W.cols(), n_rows = batch.n_rows();
  Neurons next{Matrix<double>(n, k), state.energies, Vector(k)};

  // A neuron that is exactly orthogonal to the new rows would never hear of them.
  randomize(next.W, random);
  const double size = jitter / std::sqrt(n);
  for (Index i = 0; i < next.W.size(); ++i)
    next.W.data()[i] = state.W.data()[i] + size * next.W.data()[i];

  const Index strip = std::clamp<Index>((1 << 15) / n, 1, 64);
  auto tile = Matrix<double>::uninitialized(n, strip);
  Vector outputs(k);
  for (Index first = 0; first < n_rows; first += strip) {
    checkpoint();
    const View<double> Z = tile.t().row_range(0, std::min(strip, n_rows - first));
    batch.read(first, 0, Z);
    for (Index i = 0; i < Z.rows(); ++i)
      learn_row(Z.row(i), next.W, next.energies, retention_at(rows_before + first + i + 1),
                outputs);
  }
  orthonormalize(workers, next.W, random);

  auto O = Matrix<double>::uninitialized(n_rows, k);
  batch.project(next.W, O);
  const Matrix<double> cosines = inner_products(workers, state.W, next.W);
  for (Index i = 0; i < k; ++i) {
    next.scatters[i] = dot(O.col(i), O.col(i), n_rows);
    next.scatters[i] += inherited_scatter(cosines.col(i), state.scatters);
  }
  return next;
}

}  // namespace hebbpca
