#include "operators/column_kernels.hpp"

#include <cmath>

#include "platform/widening.hpp"

namespace hebbpca {
namespace {

using Doubles = Pack<double>;

// Two registers' worth of columns from `first`, whose sums stay in registers down the tile.
template <bool weighted, bool gaps, class Raw>
inline void accumulate_band(In<Raw> X, Index first, RowWeights weights, const double* shift,
                            Moments& sums, Prefetcher& prefetcher) {
  constexpr Index L = lanes<double>;
  const Doubles origin[2] = {load(shift + first), load(shift + first + L)};
  Doubles sum[2]{}, squares[2]{}, observed[2]{};
  constexpr Index raw_packs = 2 * L / lanes<Raw>;
  Pack<Raw> lowest[raw_packs]{}, highest[raw_packs]{};
  const Raw* x = X.col(first);
  for (Index i = 0; i < X.rows(); ++i, x += X.row_stride()) {
    prefetcher.fetch();
    const double w = weighted ? weights[i] : 1;
#pragma GCC unroll 2
    for (Index v = 0; v < 2; ++v) {
      Doubles deviation = load_as<double>(x + v * L) - origin[v];
      if constexpr (gaps) {
        const auto is_there = deviation == deviation;
        observed[v] += is_there ? broadcast(w) : Doubles{};
        deviation = is_there ? deviation : Doubles{};
      }
      const Doubles pulled = weighted ? deviation * w : deviation;
      sum[v] += pulled;
      squares[v] += pulled * deviation;
      if (v >= raw_packs) continue;
      const Pack<Raw> raw = load(x + v * L);
      lowest[v] = raw < lowest[v] ? raw : lowest[v];
      highest[v] = raw > highest[v] ? raw : highest[v];
    }
  }
  Raw sizes[2 * L];
#pragma GCC unroll 2
  for (Index v = 0; v < 2; ++v) {
    double *mean = &sums.mean[first + v * L], *scatter = &sums.scatter[first + v * L];
    store(mean, load(mean) + sum[v]);
    store(scatter, load(scatter) + squares[v]);
    double* weight = &sums.observed[first + v * L];
    if constexpr (gaps) store(weight, load(weight) + observed[v]);
    if (v < raw_packs) store(sizes + v * L, highest[v] > -lowest[v] ? highest[v] : -lowest[v]);
  }
  for (Index v = 0; v < 2; ++v) {
    double* magnitude = &sums.magnitude[first + v * L];
    const Doubles size = load_as<double>(sizes + v * L), before = load(magnitude);
    store(magnitude, before > size ? before : size);
  }
}

template <bool weighted, bool gaps, class Raw>
void accumulate_tile(In<Raw> X, RowWeights weights, const double* shift, Moments& sums,
                     Upcoming upcoming) {
  constexpr Index width = 2 * lanes<double>;
  Prefetcher prefetcher(upcoming, std::max<Index>(X.cols() / width * X.rows(), 1));
  Index j = 0;
  for (; j + width <= X.cols(); j += width)
    accumulate_band<weighted, gaps, Raw>(X, j, weights, shift, sums, prefetcher);
  for (; j < X.cols(); ++j) {
    double sum = 0, squares = 0, size = sums.magnitude[j];
    for (Index i = 0; i < X.rows(); ++i) {
      if (gaps && std::isnan(X(i, j))) continue;
      if (gaps) sums.observed[j] += weights[i];
      const double deviation = X(i, j) - shift[j];
      const double pulled = weighted ? deviation * weights[i] : deviation;
      sum += pulled;
      squares += pulled * deviation;
      size = std::max<double>(size, std::abs(X(i, j)));
    }
    sums.mean[j] += sum;
    sums.scatter[j] += squares;
    sums.magnitude[j] = size;
  }
}

template <class Raw, class T>
void standardize_row(const Raw* x, const Frame& frame, Range cols, double factor, T* z) {
  const double *centre = frame.centre.data() + cols.first, *gain = frame.gain.data() + cols.first;
  with_steps_of(frame.decoding, [=, &decoding = frame.decoding](auto fills, auto clips) {
    T* __restrict out = z;
    Index j = 0;
    // Left to itself, GCC tests each float for a gap with a branch, which cannot be predicted.
    if constexpr (fills.value && !clips.value) {
      constexpr Index L = lanes<double>;
      const double* fill = decoding.fill.data() + cols.first;
      for (; j + L <= cols.count; j += L) {
        const Doubles stored = load_as<double>(x + j),
                      value = stored == stored ? stored : load(fill + j);
        const auto framed = __builtin_convertvector(
            (value - load(centre + j)) * factor * load(gain + j), Pack<T, L>);
        std::memcpy(out + j, &framed, sizeof framed);
      }
    }
    for (; j < cols.count; ++j) {
      const double value = decoded<fills.value, clips.value>(decoding, cols.first + j, x[j]);
      out[j] = static_cast<T>((value - centre[j]) * factor * gain[j]);
    }
  });
}

}  // namespace

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::accumulate(In<Raw> X, RowWeights weights, const double* shift,
                                         Moments& sums, Upcoming upcoming) {
  if (weights.are_given())
    accumulate_tile<true, false, Raw>(X, weights, shift, sums, upcoming);
  else
    accumulate_tile<false, false, Raw>(X, weights, shift, sums, upcoming);
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::accumulate_observed(In<Raw> X, RowWeights weights,
                                                  const double* shift, Moments& sums,
                                                  Upcoming upcoming) {
  accumulate_tile<true, true, Raw>(X, weights, shift, sums, upcoming);
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::accumulate_columns(In<Raw> Xt, Index first_col, const double* shift,
                                                 Moments& sums) {
  constexpr Index L = lanes<double>;
  for (Index j = first_col; j < first_col + Xt.rows(); ++j) {
    const Raw* x = Xt.row(j - first_col);
    const Raw* next = j + 1 < first_col + Xt.rows() ? x + Xt.row_stride() : x;
    Doubles sum[2]{}, squares[2]{}, lowest[2]{}, highest[2]{};
    Index i = 0;
    for (; i + 2 * L <= Xt.cols(); i += 2 * L) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        __builtin_prefetch(next + i + v * L, 0, 2);
        const Doubles value = load_as<double>(x + i + v * L), deviation = value - shift[j];
        sum[v] += deviation;
        squares[v] += deviation * deviation;
        lowest[v] = value < lowest[v] ? value : lowest[v];
        highest[v] = value > highest[v] ? value : highest[v];
      }
    }
    sums.mean[j] += sum_of_lanes<double, L>(sum[0] + sum[1]);
    sums.scatter[j] += sum_of_lanes<double, L>(squares[0] + squares[1]);
    double sizes[4 * L];
    for (Index v = 0; v < 2; ++v) {
      store(sizes + v * L, highest[v]);
      store(sizes + (v + 2) * L, -lowest[v]);
    }
    sums.magnitude[j] = std::max(sums.magnitude[j], *std::max_element(sizes, sizes + 4 * L));
    for (; i < Xt.cols(); ++i) {
      const double deviation = x[i] - shift[j];
      sums.mean[j] += deviation;
      sums.scatter[j] += deviation * deviation;
      sums.magnitude[j] = std::max<double>(sums.magnitude[j], std::abs(x[i]));
    }
  }
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::standardize(const Raw* x, const Frame& frame, Range cols,
                                          double factor, float* z) {
  standardize_row(x, frame, cols, factor, z);
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::standardize(const Raw* x, const Frame& frame, Range cols,
                                          double factor, double* z) {
  standardize_row(x, frame, cols, factor, z);
}

template struct ColumnKernels<this_isa, float>;
template struct ColumnKernels<this_isa, double>;

}  // namespace hebbpca
