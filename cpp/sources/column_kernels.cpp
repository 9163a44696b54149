#include "sources/column_kernels.hpp"

#include <cmath>

#include "linalg/simd.hpp"

namespace hebbpca {
namespace {

// `width` columns from `first`: a constant, so that their sums stay in vector registers.
template <Index width, bool weighted, class Raw>
inline void accumulate_band(In<Raw> X, Index first, const double* weights, const double* shift,
                            Moments& sums, const std::byte*& upcoming, Index upcoming_stride) {
  using Doubles = Pack<double>;
  constexpr Index L = lanes<double>, packs = (width + L - 1) / L;
  Doubles origin[packs]{}, sum[packs]{}, squares[packs]{}, largest[packs]{};
  std::memcpy(origin, shift + first, width * sizeof(double));
  for (Index i = 0; i < X.rows; ++i, upcoming += upcoming_stride) {
    __builtin_prefetch(upcoming, 0, 2);
    for (Index v = 0; v < packs; ++v) {
      Doubles x{};
      for (Index l = 0; l < std::min(L, width); ++l) x[l] = X.row(i)[first + v * L + l];
      const Doubles deviation = x - origin[v];
      const Doubles pulled = weighted ? deviation * weights[i] : deviation;
      sum[v] += pulled;
      squares[v] += pulled * deviation;
      const Doubles size = x > -x ? x : -x;
      largest[v] = largest[v] > size ? largest[v] : size;
    }
  }
  for (Index v = 0; v < packs; ++v) {
    double* mean = &sums.mean[first + v * L];
    double* scatter = &sums.scatter[first + v * L];
    double* magnitude = &sums.magnitude[first + v * L];
    if constexpr (width == 1) {
      *mean += sum[0][0];
      *scatter += squares[0][0];
      *magnitude = std::max(*magnitude, largest[0][0]);
    } else {
      store(mean, load(mean) + sum[v]);
      store(scatter, load(scatter) + squares[v]);
      store(magnitude, load(magnitude) > largest[v] ? load(magnitude) : largest[v]);
    }
  }
}

template <bool weighted, class Raw>
void accumulate_tile(In<Raw> X, const double* weights, const double* shift, Moments& sums,
                     Upcoming upcoming) {
  constexpr Index width = 2 * lanes<double>;
  const Index stride = upcoming.bytes / std::max<Index>(X.cols / width * X.rows, 1);
  Index first = 0;
  for (; first + width <= X.cols; first += width)
    accumulate_band<width, weighted, Raw>(X, first, weights, shift, sums, upcoming.first, stride);
  for (; first < X.cols; ++first)
    accumulate_band<1, weighted, Raw>(X, first, weights, shift, sums, upcoming.first, 0);
}

template <class Raw, class T>
void standardize_row(const Raw* x, const double* centre, const double* gain, double factor,
                     T* __restrict z, Index size) {
  for (Index j = 0; j < size; ++j) z[j] = static_cast<T>((x[j] - centre[j]) * gain[j] * factor);
}

}  // namespace

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::accumulate(In<Raw> X, const double* weights, const double* shift,
                                         Moments& sums, Upcoming upcoming) {
  if (weights == nullptr)
    accumulate_tile<false, Raw>(X, weights, shift, sums, upcoming);
  else
    accumulate_tile<true, Raw>(X, weights, shift, sums, upcoming);
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::standardize(const Raw* x, const double* centre, const double* gain,
                                          double factor, float* z, Index size) {
  standardize_row(x, centre, gain, factor, z, size);
}

template <Isa isa, class Raw>
void ColumnKernels<isa, Raw>::standardize(const Raw* x, const double* centre, const double* gain,
                                          double factor, double* z, Index size) {
  standardize_row(x, centre, gain, factor, z, size);
}

template struct ColumnKernels<this_isa, float>;
template struct ColumnKernels<this_isa, double>;

}  // namespace hebbpca
