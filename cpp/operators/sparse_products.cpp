// Products with sparse rows, in sweeps of up to 16 columns of W.
#include <array>
#include <utility>

#include "operators/sparse.hpp"

namespace hebbpca {
namespace {

template <class Body>
void for_each_sweep(Index p, Body body) {
  for (Index first = 0; first < p; first += widest_sweep)
    body(first, std::min(widest_sweep, p - first));
}

}  // namespace

// Stores gain ⊙ W with each feature's numbers in one cache line.
SparseWeights SparseOperator::interleave(In<double> W, Matrix<double>& memory) {
  const Index width = sweep_width(W.cols()), n = n_features_;
  if (memory.rows() != width) memory = Matrix<double>::uninitialized(width, n + 1);
  const int n_parts = workers_.parts_for(32.0 * n * width, n);
  const auto total = workers_.reduce_arrays(n_parts, width, [&](int part) {
    const Range features = share_of(n, part, n_parts);
    std::array<double, widest_sweep> bias{};
    for (Index j = features.first; j < features.end(); ++j) {
      double* w = memory.col(j);
      const double gain = frame_.gain[j], delta = sweeper_.offset()[j];
      for (Index k = 0; k < width; ++k) {
        w[k] = k < W.cols() ? W(j, k) * gain : 0;
        bias[k] += delta * w[k];
      }
    }
    return bias;
  });
  std::copy_n(total.data(), width, memory.col(n));
  return {memory.col_range(0, n), memory.col(n)};
}

// H = gain ⊙ (EᵀO − δᵀ·1ᵀO)
void SparseOperator::sum_over_blocks(const SparsePart::AddBlock& add_block, View<double> H) {
  const Index width = sweep_width(H.cols()), n = n_features_;
  const int n_parts = summing_parts();
  if (parts_.empty()) {
    std::vector<SparsePart> parts(n_parts);
    workers_.run(n_parts, [&](int part) {
      parts[part] = SparsePart(sweeper_, rows_->X.share_of_rows(part, n_parts),
                               rows_->X.nonzeros() / n_parts);
    });
    parts_ = std::move(parts);
  }
  workers_.run(n_parts, [&](int part) { parts_[part].sum(width, add_block); });

  std::array<double, widest_sweep> output_sums{};
  for (const SparsePart& part : parts_)
    for (Index k = 0; k < width; ++k) output_sums[k] += part.output_sums()[k];
  workers_.split(n, (32.0 + 8 * n_parts) * n * width, [&](Range features) {
    constexpr Index strip = 256;  // features whose totals stay in the L1 cache
    auto total = Matrix<double>::uninitialized(width, strip);
    for (Index first = features.first; first < features.end(); first += strip) {
      const Range some{first, std::min(strip, features.end() - first)};
      total.fill(0);
      for (const SparsePart& part : parts_) part.add_to(some, total);
      const double *gain = &frame_.gain[first], *delta = &sweeper_.offset()[first];
      for (Index k = 0; k < H.cols(); ++k)
        for (Index j = 0; j < some.count; ++j)
          H(first + j, k) = (total(k, j) - delta[j] * output_sums[k]) * gain[j];
    }
  });
}

Matrix<double> SparseOperator::hebbian(In<double> W, Precision) {
  auto H = Matrix<double>::uninitialized(n_features_, W.cols());
  for_each_sweep(W.cols(), [&](Index first, Index count) {
    const SparseWeights interleaved = interleave(W.col_range(first, count), interleaved_);
    const auto add_block = [&](const CsrBlock& block, const SparseSums& sums) {
      with_active_isa([&](auto isa) {
        SparseKernels<isa.value>::hebbian(block, interleaved, weights_.of(block.rows), sums);
      });
    };
    sum_over_blocks(add_block, H.col_range(first, count));
  });
  return H;
}

Matrix<double> SparseOperator::combine(In<double> O) {
  auto H = Matrix<double>::uninitialized(n_features_, O.cols());
  for_each_sweep(O.cols(), [&](Index first, Index count) {
    const auto add_block = [&](const CsrBlock& block, const SparseSums& sums) {
      Matrix<double> outputs(sweep_width(count), block.rows.count);
      for (Index i = 0, row = block.rows.first; i < block.rows.count; ++i, ++row)
        for (Index k = 0; k < count; ++k) outputs(k, i) = O(row, first + k) * weights_.root(row);
      with_active_isa([&](auto isa) { SparseKernels<isa.value>::backward(block, outputs, sums); });
    };
    sum_over_blocks(add_block, H.col_range(first, count));
  });
  return H;
}

template <class T>
void SparseOperator::project_in_one_read(In<double> W, View<T> O,
                                         std::vector<Matrix<double>>& memories) {
  std::vector<SparseWeights> sweeps;
  for_each_sweep(W.cols(), [&](Index first, Index count) {
    sweeps.push_back(interleave(W.col_range(first, count), memories[sweeps.size()]));
  });
  const int n_parts = workers_.parts_for(8 * rows_->entries() * W.cols(), n_rows_);
  workers_.run(n_parts, [&](int part) {
    sweeper_.for_each_block(rows_->X.share_of_rows(part, n_parts), [&](const CsrBlock& block) {
      for_each_sweep(W.cols(), [&](Index first, Index count) {
        auto outputs = Matrix<double>::uninitialized(sweep_width(count), block.rows.count);
        with_active_isa([&](auto isa) {
          SparseKernels<isa.value>::forward(block, sweeps[first / widest_sweep], outputs);
        });
        for (Index i = 0, row = block.rows.first; i < block.rows.count; ++i, ++row) {
          const double factor = weights_.root(row);
          for (Index k = 0; k < count; ++k)
            O(row, first + k) = static_cast<T>(outputs(k, i) * factor);
        }
      });
    });
  });
}

// Several sweeps share one read of the rows, and so their decoding. More would only crowd the
// cache with weights, unless those are small.
template <class T>
void SparseOperator::project_as(In<double> W, View<T> O) {
  constexpr Index fewest_sweeps = 4;  // on text, a fifth faster than one at a time
  const double sweep_bytes = 8.0 * widest_sweep * n_features_;
  const Index n_sweeps =
      std::max<Index>(fewest_sweeps, std::lround(l2_cache_bytes() / sweep_bytes));
  std::vector<Matrix<double>> memories(std::min(n_sweeps, ceil_div(W.cols(), widest_sweep)));
  for (Index first = 0; first < W.cols(); first += n_sweeps * widest_sweep) {
    const Index count = std::min(n_sweeps * widest_sweep, W.cols() - first);
    project_in_one_read(W.col_range(first, count), O.col_range(first, count), memories);
  }
}

void SparseOperator::project(In<double> W, View<float> O) { project_as(W, O); }

void SparseOperator::project(In<double> W, View<double> O) { project_as(W, O); }

}  // namespace hebbpca
