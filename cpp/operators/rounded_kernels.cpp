#include "operators/rounded_kernels.hpp"

#include "platform/integer_pairs.hpp"

#ifdef HEBBPCA_HAS_INTEGER_PAIRS
namespace hebbpca {
namespace {

using Patch = RoundedPatch;
using Floats = Pack<float>;
using Bits = Pack<std::uint32_t>;

constexpr Index L = lanes<float>;
constexpr Index packs = Patch::cols / L;     // in a row of a patch
constexpr Index group = register_count / 4;  // columns of B that are multiplied at once

inline Floats as_floats(Ints x) { return __builtin_convertvector(x, Floats); }
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }

inline Floats square_roots(Floats x) {
  for (Index lane = 0; lane < L; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

// Uniform in [−½, ½), from a linear congruential generator in each lane.
class Dither {
 public:
  explicit Dither(std::uint32_t seed) {
    for (Index lane = 0; lane < L; ++lane) state_[lane] = L * seed + lane;
    for (int round = 0; round < 3; ++round) state_ = (state_ ^ (state_ >> 15)) * 0x9e3779b1U;
  }

  Floats next() {
    state_ = state_ * 1664525U + 1013904223U;
    return as_floats(Ints(state_)) * 0x1p-32F;
  }

 private:
  Bits state_{};
};

// |q| < 2¹⁵, and ‖q‖² < 2³¹, which bounds every sum of products (Cauchy and Schwarz).
inline Floats steps_for(const float* z, Index stride) {
  constexpr float largest_integer = 32'760, largest_norm = 46'300, smallest_step = 1e-19F;
  Floats squares[2]{}, largest[2]{};
  for (Index i = 0; i < Patch::rows; i += 2)
    for (Index r = 0; r < 2; ++r) {
      const Floats x = load(z + (i + r) * stride), square = x * x;
      squares[r] += square;
      largest[r] = larger(largest[r], square);
    }
  const Floats norm = square_roots(squares[0] + squares[1]);
  const Floats size = square_roots(larger(largest[0], largest[1]));
  return larger(norm / largest_norm, size / largest_integer) + smallest_step;
}

inline void store_pair(Floats even_row, Floats odd_row, std::int32_t* pairs) {
  const Bits low = Bits(nearest_integers(even_row)), high = Bits(nearest_integers(odd_row));
  store(pairs, Ints((low & 0xffff) | (high << 16)));
}

// Calls add(i, j, products) with the integers' AᵀB, for L columns of A from i, and column j of B.
template <class Add>
[[gnu::always_inline]] inline void multiply(const Patch& A, const Patch& B, Index rows_of_s,
                                            Index cols_of_s, Add add) {
  for (Index first_i = 0; first_i < rows_of_s; first_i += 2 * L)
    for (Index first_j = 0; first_j < cols_of_s; first_j += group) {
      Ints products[group][2]{};
#pragma GCC unroll 4
      for (Index row = 0; row < Patch::rows / 2; ++row) {
        const Ints left = in_register(load(A.pairs[row] + first_i));
        const Ints right = in_register(load(A.pairs[row] + first_i + L));
#pragma GCC unroll 8
        for (Index j = 0; j < group; ++j) {
          const Ints b = broadcast(B.pairs[row][first_j + j]);
          products[j][0] = plus_pair_products(products[j][0], left, b);
          products[j][1] = plus_pair_products(products[j][1], right, b);
        }
      }
#pragma GCC unroll 8
      for (Index j = 0; j < group; ++j) {
        add(first_i, first_j + j, products[j][0]);
        add(first_i + L, first_j + j, products[j][1]);
      }
    }
}

template <class T>
inline void add_to(View<double> S, const T (&sums)[Patch::cols][Patch::cols]) {
  for (Index j = 0; j < S.cols(); ++j)
    for (Index i = 0; i < S.rows(); ++i) S.col(j)[i] += sums[j][i];
}

}  // namespace

template <Isa isa>
void RoundedKernels<isa>::round(In<float> Z, std::uint32_t seed, RoundedPatch& patch) {
  for (Index pack = 0; pack < packs; ++pack) {
    const float* z = Z.col(pack * L);
    const Index stride = Z.row_stride();
    const Floats steps = steps_for(z, stride), scale = 1 / steps;
    store(patch.steps + pack * L, steps);
    Dither even(2 * (packs * seed + pack)), odd(2 * (packs * seed + pack) + 1);
    for (Index i = 0; i < Patch::rows / 2; ++i, z += 2 * stride)
      store_pair(load(z) * scale + even.next(), load(z + stride) * scale + odd.next(),
                 patch.pairs[i] + pack * L);
  }
}

template <Isa isa>
void RoundedKernels<isa>::copy(In<float> Z, RoundedPatch& patch) {
  for (Index i = 0; i < Patch::rows / 2; ++i)
    for (Index j = 0; j < Patch::cols; j += L)
      store_pair(load(Z.row(2 * i) + j), load(Z.row(2 * i + 1) + j), patch.pairs[i] + j);
}

template <Isa isa>
void RoundedKernels<isa>::add_products(const RoundedPatch* A, const RoundedPatch* B, Index count,
                                       View<double> S) {
  alignas(64) float sums[Patch::cols][Patch::cols]{};
  for (Index patch = 0; patch < count; ++patch)
    multiply(A[patch], B[patch], S.rows(), S.cols(), [&](Index i, Index j, Ints products) {
      const Floats steps = load(A[patch].steps + i) * B[patch].steps[j];
      store(sums[j] + i, load(sums[j] + i) + as_floats(products) * steps);
    });
  add_to(S, sums);
}

template <Isa isa>
void RoundedKernels<isa>::add_exact_products(const RoundedPatch* A, const RoundedPatch* B,
                                             Index count, View<double> S) {
  alignas(64) std::int32_t sums[Patch::cols][Patch::cols]{};
  for (Index patch = 0; patch < count; ++patch)
    multiply(A[patch], B[patch], S.rows(), S.cols(), [&](Index i, Index j, Ints products) {
      store(sums[j] + i, load(sums[j] + i) + products);
    });
  add_to(S, sums);
}

template struct RoundedKernels<this_isa>;

}  // namespace hebbpca
#endif
