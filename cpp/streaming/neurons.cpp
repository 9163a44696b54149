// Sanger's rule, a row at a time. With o_i = w_iᵀz,
//
//   g_i = o_i (z − Σ_{j≤i} o_j w_j),   w_i += g_i / max(e_i, ‖g_i‖/η),
//
// where e_i is a fading sum of o_i². The step is thus about 1/(λ_i × the rows remembered),
// whatever the data's scale, and no row moves a weight by more than η.
#include "streaming/neurons.hpp"

#include <cmath>
#include <stdexcept>

#include "linalg/blas.hpp"
#include "operators/local_operator.hpp"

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

// The earlier rows' scatter along a new weight vector, from its cosines with the old ones: if an
// old vector is within 45°, it takes that one's. If only their span is, it takes their mean,
// weighted by cos². Otherwise it takes 0.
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

Vector times(Vector values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

}  // namespace

Summary::Result Neurons::empty(const StreamContext& context) {
  Matrix<double> weights(context.n_features(), context.count);
  Random random(context.seed);
  orthonormalize(context.workers, weights, random);
  return std::make_unique<Neurons>(std::move(weights), Vector(context.count),
                                   Vector(context.count));
}

Summary::Result Neurons::rescaled(const Vector& /*factors*/, double growth,
                                  const StreamContext& /*context*/) const {
  return std::make_unique<Neurons>(W.clone(), times(energies, growth), times(scatters, growth));
}

Summary::Result Neurons::updated(Operator& rows, const Arrival& arrival,
                                 const StreamContext& context) const {
  auto& batch = dynamic_cast<LocalOperator&>(rows);
  const Index n = W.rows(), k = W.cols(), n_rows = batch.n_rows();
  Random random(context.seed);
  Matrix<double> new_W(n, k);
  Vector new_energies = energies, new_scatters(k);

  // A neuron that is exactly orthogonal to the new rows would never move toward them, so all
  // the weights are first perturbed a little.
  randomize(new_W, random);
  const double size = jitter / std::sqrt(n);
  for (Index i = 0; i < new_W.size(); ++i) new_W.data()[i] = W.data()[i] + size * new_W.data()[i];

  const Index strip = std::clamp<Index>((1 << 15) / n, 1, 64);
  auto tile = Matrix<double>::uninitialized(n, strip);
  Vector outputs(k);
  for (Index first = 0; first < n_rows; first += strip) {
    checkpoint();
    const View<double> Z = tile.t().row_range(0, std::min(strip, n_rows - first));
    batch.read(first, 0, Z);
    for (Index i = 0; i < Z.rows(); ++i)
      learn_row(Z.row(i), new_W, new_energies, retention_at(arrival.rows_before + first + i + 1),
                outputs);
  }
  orthonormalize(context.workers, new_W, random);

  auto O = Matrix<double>::uninitialized(n_rows, k);
  batch.project(new_W, O);
  const Matrix<double> cosines = inner_products(context.workers, W, new_W);
  for (Index i = 0; i < k; ++i) {
    new_scatters[i] = dot(O.col(i), O.col(i), n_rows);
    new_scatters[i] += inherited_scatter(cosines.col(i), scatters);
  }
  return std::make_unique<Neurons>(std::move(new_W), std::move(new_energies),
                                   std::move(new_scatters));
}

Summary::Result Neurons::joined(const Summary& /*other*/, const Vector& /*row*/,
                                const StreamContext& /*context*/) const {
  throw std::invalid_argument("solver='sanger' cannot merge. Use 'block' or 'exact'.");
}

// The weights, in the order of their scatters.
Matrix<double> Neurons::follow(In<double> /*earlier*/, Index count,
                               const StreamContext& /*context*/) const {
  std::vector<Index> order(W.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return scatters[i]; });
  Matrix<double> V(W.rows(), std::min(count, W.cols()));
  for (Index i = 0; i < V.cols(); ++i) copy(W.col_range(order[i], 1), V.col_range(i, 1));
  return V;
}

Findings Neurons::findings(const Request& request, const StreamContext& context) const {
  Findings found{.values = scatters, .vectors = follow({}, W.cols(), context)};
  std::ranges::sort(found.values, std::greater());
  // Each sum follows its own neuron's path, so together they can pass the trace.
  const double excess = std::max(sum_of(scatters) / request.trace, 1.0);
  for (double& value : found.values) value /= excess;

  const double zero = zero_level(request.trace);
  found.trim(request, zero);
  found.set_unexplained(request.trace - sum_of(found.values), request, zero);
  found.shortfall = request.trace - found.values.front();
  for (Index i = 1; i < found.vectors.cols(); ++i)  // the i-th of any spectrum is under trace/i
    found.shortfall = std::max(found.shortfall, request.trace / (i + 1) - found.values[i]);
  found.check_small_columns(request.diagonal, request, zero);
  return found;
}

}  // namespace hebbpca
