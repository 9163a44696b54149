#include "operators/rounded_kernels.hpp"

#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr Index L = 8, halves = RoundedPatch::cols / L;
using Floats = Pack<float, L>;
using Ints = Pack<std::int32_t, L>;
using Bits = Pack<std::uint32_t, L>;

inline Floats as_floats(Ints x) { return __builtin_convertvector(x, Floats); }
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }

// Uniform in [−½, ½), from a linear congruential generator in each lane.
class Dither {
 public:
  explicit Dither(std::uint32_t seed) : state_(8 * seed + Bits{0, 1, 2, 3, 4, 5, 6, 7}) {
    for (int round = 0; round < 3; ++round) state_ = (state_ ^ (state_ >> 15)) * 0x9e3779b1U;
  }

  Floats next() {
    state_ = state_ * 1664525U + 1013904223U;
    return as_floats(Ints(state_)) * 0x1p-32F;
  }

 private:
  Bits state_;
};

// |q| < 2¹⁵, and ‖q‖² < 2³¹, which bounds every sum of products (Cauchy and Schwarz).
inline Floats steps_for(const float* z, Index stride) {
  constexpr float largest_integer = 32'760, largest_norm = 46'300, smallest_step = 1e-19F;
  Floats squares[2]{}, largest[2]{};
  for (Index i = 0; i < RoundedPatch::rows; i += 2)
    for (Index r = 0; r < 2; ++r) {
      const Floats x = load(z + (i + r) * stride), square = x * x;
      squares[r] += square;
      largest[r] = larger(largest[r], square);
    }
  const Floats norm = _mm256_sqrt_ps(squares[0] + squares[1]);
  const Floats size = _mm256_sqrt_ps(larger(largest[0], largest[1]));
  return larger(norm / largest_norm, size / largest_integer) + smallest_step;
}

inline void store_pair(Floats even_row, Floats odd_row, std::int32_t* pairs) {
  const __m256i low = _mm256_cvtps_epi32(even_row), high = _mm256_cvtps_epi32(odd_row);
  _mm256_store_si256(reinterpret_cast<__m256i*>(pairs),
                     _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xaa));
}

// Adds four columns of the integers' AᵀB to `products`.
[[gnu::always_inline]] inline void add_four_columns(const RoundedPatch& A, const RoundedPatch& B,
                                                    Index first, Ints (&products)[4][halves]) {
#pragma GCC unroll 8
  for (Index i = 0; i < RoundedPatch::rows / 2; ++i) {
    const auto* a = reinterpret_cast<const __m256i*>(A.pairs[i]);
    const __m256i left = in_register(a[0]), right = in_register(a[1]);
#pragma GCC unroll 4
    for (Index c = 0; c < 4; ++c) {
      const __m256i b = _mm256_set1_epi32(B.pairs[i][first + c]);
      products[c][0] = in_register(products[c][0] + Ints(_mm256_madd_epi16(left, b)));
      products[c][1] = in_register(products[c][1] + Ints(_mm256_madd_epi16(right, b)));
    }
  }
}

template <class T>
inline void add_to(View<double> S, const T (&sums)[RoundedPatch::cols][RoundedPatch::cols]) {
  for (Index j = 0; j < S.cols(); ++j)
    for (Index i = 0; i < S.rows(); ++i) S.col(j)[i] += sums[j][i];
}

}  // namespace

template <Isa isa>
void RoundedKernels<isa>::round(In<float> Z, std::uint32_t seed, RoundedPatch& patch) {
  for (Index h = 0; h < halves; ++h) {
    const float* z = Z.col(h * L);
    const Index stride = Z.row_stride();
    const Floats steps = steps_for(z, stride), scale = 1 / steps;
    store(patch.steps + h * L, steps);
    Dither even(4 * seed + 2 * h), odd(4 * seed + 2 * h + 1);
    for (Index i = 0; i < RoundedPatch::rows / 2; ++i, z += 2 * stride)
      store_pair(load(z) * scale + even.next(), load(z + stride) * scale + odd.next(),
                 patch.pairs[i] + h * L);
  }
}

template <Isa isa>
void RoundedKernels<isa>::copy(In<float> Z, RoundedPatch& patch) {
  for (Index i = 0; i < RoundedPatch::rows / 2; ++i)
    for (Index j = 0; j < RoundedPatch::cols; j += L)
      store_pair(load(Z.row(2 * i) + j), load(Z.row(2 * i + 1) + j), patch.pairs[i] + j);
}

template <Isa isa>
void RoundedKernels<isa>::add_products(const RoundedPatch* A, const RoundedPatch* B, Index count,
                                       View<double> S) {
  float sums[RoundedPatch::cols][RoundedPatch::cols]{};
  for (Index patch = 0; patch < count; ++patch)
    for (Index first = 0; first < RoundedPatch::cols; first += 4) {
      Ints products[4][halves]{};
      add_four_columns(A[patch], B[patch], first, products);
#pragma GCC unroll 8
      for (Index i = 0; i < 4 * halves; ++i) {
        const Index c = i / halves, h = i % halves;
        const Floats steps = load(A[patch].steps + h * L) * B[patch].steps[first + c];
        float* sum = sums[first + c] + h * L;
        store(sum, load(sum) + as_floats(products[c][h]) * steps);
      }
    }
  add_to(S, sums);
}

template <Isa isa>
void RoundedKernels<isa>::add_exact_products(const RoundedPatch* A, const RoundedPatch* B,
                                             Index count, View<double> S) {
  std::int32_t sums[RoundedPatch::cols][RoundedPatch::cols]{};
  for (Index patch = 0; patch < count; ++patch)
    for (Index first = 0; first < RoundedPatch::cols; first += 4) {
      Ints products[4][halves]{};
      add_four_columns(A[patch], B[patch], first, products);
#pragma GCC unroll 8
      for (Index i = 0; i < 4 * halves; ++i) {
        std::int32_t* sum = sums[first + i / halves] + i % halves * L;
        store(sum, load(sum) + products[i / halves][i % halves]);
      }
    }
  add_to(S, sums);
}

template struct RoundedKernels<this_isa>;

}  // namespace hebbpca
#endif
