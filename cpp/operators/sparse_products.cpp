// Products with sparse rows, in sweeps of up to 16 columns of W.
#include <utility>

#include "operators/sparse.hpp"
#include "operators/sparse_kernels.hpp"

namespace hebbpca {
namespace {

void sweep(const CsrBlock& block, const SparseSweep& job) {
  with_active_isa([&](auto isa) { SparseKernels<isa.value>::sweep(block, job); });
}

template <class Body>
void for_each_sweep(Index p, Body body) {
  for (Index first = 0; first < p; first += SparseSweep::widest)
    body(first, std::min(SparseSweep::widest, p - first));
}

}  // namespace

// Stores gain ⊙ W with each feature's numbers in one cache line, and returns the bias δ(gain ⊙ W).
Vector SparseSource::interleave(const Frame& frame, In<double> W) {
  const Index width = SparseSweep::width_for(W.cols());
  if (interleaved_.rows() != width)
    interleaved_ = Matrix<double>::uninitialized(width, n_features_);
  const int n_parts = workers_.parts_for(32.0 * n_features_ * width, n_features_);
  std::vector<Vector> biases(n_parts);
  workers_.run(n_parts, [&](int part) {
    const Range features = share_of(n_features_, part, n_parts);
    double bias[SparseSweep::widest] = {};
    for (Index j = features.first; j < features.end(); ++j) {
      double* w = interleaved_.col(j);
      const double gain = frame.gain[j], delta = offset(frame.centre, j);
      for (Index k = 0; k < width; ++k) {
        w[k] = k < W.cols() ? W(j, k) * gain : 0;
        bias[k] += delta * w[k];
      }
    }
    biases[part].assign(bias, bias + width);
  });
  for (int part = 1; part < n_parts; ++part)
    for (Index k = 0; k < width; ++k) biases[0][k] += biases[part][k];
  return biases[0];
}

// H = ZᵀO, where O is Z times the interleaved W if there is a bias, and is given otherwise.
void SparseSource::sweep_back(const Frame& frame, const double* bias, In<double> O,
                              View<double> H) {
  const Index width = SparseSweep::width_for(H.cols()), n = n_features_;
  const int n_parts = summing_parts();
  std::vector<Matrix<double>> sums = std::move(sums_);  // dropped if the sweep is cut short
  sums.resize(n_parts);
  workers_.run(n_parts, [&](int part) {
    if (sums[part].rows() != width) sums[part] = Matrix<double>(width, n + 1);  // 1ᵀO comes last
    SparseSweep job{width, nullptr, bias, nullptr, sums[part].data(), sums[part].col(n), nullptr};
    const Range rows = X_.share_of_rows(part, n_parts);
    for_each_block(X_, rows, full_, frame.centre, [&](const CsrBlock& block) {
      Matrix<double> given;
      if (bias != nullptr) {
        job.W = interleaved_.data();
        job.weights = weights_ == nullptr ? nullptr : weights_ + block.rows.first;
      } else {
        given = Matrix<double>(width, block.rows.count);
        for (Index i = 0; i < block.rows.count; ++i)
          for (Index k = 0; k < H.cols(); ++k)
            given(k, i) = O(block.rows.first + i, k) * root_weight(block.rows.first + i);
        job.O = given.data();
      }
      sweep(block, job);
    });
  });

  const auto take = [&](Index j, Index k) {
    double total = 0;
    for (Matrix<double>& sum : sums) total += std::exchange(sum.col(j)[k], 0);
    return total;
  };
  Vector output_sums(H.cols());
  for (Index k = 0; k < H.cols(); ++k) output_sums[k] = take(n, k);
  workers_.split(n, 16.0 * n * width * n_parts, [&](Range features) {
    for (Index j = features.first; j < features.end(); ++j) {
      const double gain = frame.gain[j], delta = offset(frame.centre, j);
      for (Index k = 0; k < H.cols(); ++k) H(j, k) = (take(j, k) - delta * output_sums[k]) * gain;
    }
  });
  sums_ = std::move(sums);
}

Matrix<double> SparseSource::hebbian(const Frame& frame, In<double> W, Precision) {
  auto H = Matrix<double>::uninitialized(n_features_, W.cols());
  for_each_sweep(W.cols(), [&](Index first, Index count) {
    const Vector bias = interleave(frame, W.col_range(first, count));
    sweep_back(frame, bias.data(), {}, H.col_range(first, count));
  });
  return H;
}

Matrix<double> SparseSource::combine(const Frame& frame, In<double> O) {
  auto H = Matrix<double>::uninitialized(n_features_, O.cols());
  for_each_sweep(O.cols(), [&](Index first, Index count) {
    sweep_back(frame, nullptr, O.col_range(first, count), H.col_range(first, count));
  });
  return H;
}

template <class T>
void SparseSource::project_as(const Frame& frame, In<double> W, View<T> O) {
  for_each_sweep(W.cols(), [&](Index first, Index count) {
    const Vector bias = interleave(frame, W.col_range(first, count));
    const Index width = interleaved_.rows();
    const int n_parts = workers_.parts_for(8 * entries() * width, n_rows_);
    workers_.run(n_parts, [&](int part) {
      const Range rows = X_.share_of_rows(part, n_parts);
      for_each_block(X_, rows, full_, frame.centre, [&](const CsrBlock& block) {
        auto outputs = Matrix<double>::uninitialized(width, block.rows.count);
        sweep(block,
              {width, interleaved_.data(), bias.data(), nullptr, nullptr, nullptr, outputs.data()});
        for (Index i = 0; i < block.rows.count; ++i) {
          const double factor = root_weight(block.rows.first + i);
          for (Index k = 0; k < count; ++k)
            O(block.rows.first + i, first + k) = static_cast<T>(outputs(k, i) * factor);
        }
      });
    });
  });
}

void SparseSource::project(const Frame& frame, In<double> W, View<float> O) {
  project_as(frame, W, O);
}

void SparseSource::project(const Frame& frame, In<double> W, View<double> O) {
  project_as(frame, W, O);
}

}  // namespace hebbpca
