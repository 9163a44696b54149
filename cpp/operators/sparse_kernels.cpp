#include "operators/sparse_kernels.hpp"

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

template <Index width>
void sweep_at(const CsrBlock X, const SparseSweep job) {
  constexpr Index L = std::min(width, lanes<double>), packs = width / L;
  using Doubles = Pack<double, L>;
  const auto get = [](const double* from, Index item, Index v) {
    Doubles pack;
    std::memcpy(&pack, from + item * width + v * L, sizeof pack);
    return pack;
  };
  const auto put = [](double* to, Index item, Index v, Doubles pack) {
    std::memcpy(to + item * width + v * L, &pack, sizeof pack);
  };

  // Features are met in no order, so their lines are fetched some entries ahead.
  constexpr Index ahead = 24;
  const Index last = X.starts[X.rows.count] - 1;
  Doubles sums[packs]{};
  for (Index i = 0; i < X.rows.count; ++i) {
    const Index first = X.starts[i], end = X.starts[i + 1];
    Doubles o[packs];
    for (Index v = 0; v < packs; ++v) o[v] = job.W ? -get(job.bias, 0, v) : get(job.O, i, v);
    if (job.W != nullptr)
      for (Index e = first; e < end; ++e) {
        __builtin_prefetch(job.W + X.columns[std::min(e + ahead, last)] * width);
        for (Index v = 0; v < packs; ++v) o[v] += X.values[e] * get(job.W, X.columns[e], v);
      }
    if (job.weights != nullptr)
      for (Index v = 0; v < packs; ++v) o[v] *= job.weights[i];
    if (job.H == nullptr) {
      for (Index v = 0; v < packs; ++v) put(job.O, i, v, o[v]);
      continue;
    }
    for (Index v = 0; v < packs; ++v) sums[v] += o[v];
    for (Index e = first; e < end; ++e) {
      __builtin_prefetch(job.H + X.columns[std::min(e + ahead, last)] * width);
      const Index column = X.columns[e];
      const double x = X.values[e];
      for (Index v = 0; v < packs; ++v) put(job.H, column, v, get(job.H, column, v) + x * o[v]);
    }
  }
  if (job.H != nullptr)
    for (Index v = 0; v < packs; ++v) put(job.sums, 0, v, get(job.sums, 0, v) + sums[v]);
}

}  // namespace

template <Isa isa>
void SparseKernels<isa>::sweep(const CsrBlock& X, const SparseSweep& job) {
  if (job.width == 4) return sweep_at<4>(X, job);
  if (job.width == 8) return sweep_at<8>(X, job);
  sweep_at<SparseSweep::widest>(X, job);
}

template struct SparseKernels<this_isa>;

}  // namespace hebbpca
