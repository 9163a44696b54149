// Both products walk along a few rows of X and a few columns of W or H at once, and keep one
// register for each (row, column) pair: a running sum going forward, an output going back.
#include "linalg/thin_products.hpp"
#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr int block_rows = register_count == 32 ? 6 : 3;
constexpr int block_cols = 4;

template <int value>
using Constant = std::integral_constant<int, value>;

enum class Centring { none, of_columns, of_rows };

// Spreads the fetching of some memory evenly over a known number of steps.
class Prefetcher {
 public:
  Prefetcher(Upcoming upcoming, Index steps)
      : next_(upcoming.first), stride_(upcoming.bytes / (std::max<Index>(steps, 1) * per_step)) {}

  void step() {
    for (int i = 0; i < per_step; ++i, next_ += stride_) __builtin_prefetch(next_, 0, 2);
  }

 private:
  static constexpr int per_step = (block_rows * register_bytes / 2 + 63) / 64;
  const std::byte* next_;
  Index stride_;
};

// Calls body(R, C, centred, row, col, first, end) for blocks of R rows, C columns and the
// features [first, end), in an order that keeps a stretch of the columns in cache.
template <class T, class Body>
void for_each_block(In<T> X, Centre<T> centre, Index p, Upcoming upcoming, Body body) {
  const Index whole = X.cols() / lanes<T> * lanes<T>;
  const Index stretch = std::clamp<Index>(2048 / p, 32, 256) * lanes<T>;
  const Index row_blocks = X.rows() / block_rows + X.rows() % block_rows;
  Prefetcher prefetcher(upcoming, whole / lanes<T> * row_blocks * ceil_div(p, block_cols));

  const auto sweep = [&](auto centred) {
    for (Index first = 0; first < whole; first += stretch) {
      const Index end = std::min(first + stretch, whole);
      const auto across = [&](auto R, Index row) {
        const auto block = [&](auto C, Index col) {
          prefetcher = body(R, C, centred, row, col, first, end, prefetcher);
        };
        Index col = 0;
        for (; col + block_cols <= p; col += block_cols) block(Constant<block_cols>{}, col);
        if (p - col == 3) block(Constant<3>{}, col);
        if (p - col == 2) block(Constant<2>{}, col);
        if (p - col == 1) block(Constant<1>{}, col);
      };
      Index row = 0;
      for (; row + block_rows <= X.rows(); row += block_rows) across(Constant<block_rows>{}, row);
      for (; row < X.rows(); ++row) across(Constant<1>{}, row);
    }
  };
  using enum Centring;
  if (centre.values.empty()) return sweep(std::integral_constant<Centring, none>{});
  if (centre.is_of_rows) return sweep(std::integral_constant<Centring, of_rows>{});
  sweep(std::integral_constant<Centring, of_columns>{});
}

template <int R, Centring centred, class T>
inline void load_rows(Pack<T> (&x)[R], const T* first, Index stride, const T* centre, Index j) {
  for (int r = 0; r < R; ++r) x[r] = load(first + r * stride + j);
  if constexpr (centred == Centring::of_columns)
    for (int r = 0; r < R; ++r) x[r] -= load(centre + j);
  if constexpr (centred == Centring::of_rows)
    for (int r = 0; r < R; ++r) x[r] -= broadcast(centre[r]);
  for (int r = 0; r < R; ++r) x[r] = in_register(x[r]);
}

template <int R, int C, Centring centred, class T>
[[gnu::noinline]] Prefetcher forward_block(const T* rows, Index row_stride, const T* centre,
                                           const T* columns, Index col_stride, Index first,
                                           Index end, T* sums, Index p, Prefetcher prefetcher) {
  Pack<T> sum[R][C];
#pragma GCC unroll 24
  for (int i = 0; i < R * C; ++i) sum[i / C][i % C] = load(sums + (i / C * p + i % C) * lanes<T>);
  for (Index j = first; j < end; j += lanes<T>) {
    prefetcher.step();
    Pack<T> x[R];
    load_rows<R, centred>(x, rows, row_stride, centre, j);
#pragma GCC unroll 4
    for (int c = 0; c < C; ++c) {
      const Pack<T> w = in_register(load(columns + c * col_stride + j));
#pragma GCC unroll 6
      for (int r = 0; r < R; ++r) sum[r][c] += x[r] * w;
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < R * C; ++i) store(sums + (i / C * p + i % C) * lanes<T>, sum[i / C][i % C]);
  return prefetcher;
}

template <int R, int C, Centring centred, class T>
[[gnu::noinline]] Prefetcher backward_block(const T* rows, Index row_stride, const T* centre,
                                            T* columns, Index col_stride, Index first, Index end,
                                            const T* outputs, Index p, Prefetcher prefetcher) {
  Pack<T> o[R][C];
  for (int r = 0; r < R; ++r)
    for (int c = 0; c < C; ++c) o[r][c] = broadcast(outputs[r * p + c]);
  for (Index j = first; j < end; j += lanes<T>) {
    prefetcher.step();
    Pack<T> x[R];
    load_rows<R, centred>(x, rows, row_stride, centre, j);
    for (int c = 0; c < C; ++c) {
      Pack<T> h = in_register(load(columns + c * col_stride + j));
      for (int r = 0; r < R; ++r) h += x[r] * o[r][c];
      store(columns + c * col_stride + j, h);
    }
  }
  return prefetcher;
}

template <class T>
const T* from_row(Centre<T> centre, Index row) {
  return centre.values.empty() ? nullptr : &centre.values[centre.is_of_rows ? row : 0];
}

// Calls body(row, j, x) for the centred features past the last whole register.
template <class T, class Body>
void for_each_leftover(In<T> X, Centre<T> centre, Body body) {
  for (Index row = 0; row < X.rows(); ++row)
    for (Index j = X.cols() / lanes<T> * lanes<T>; j < X.cols(); ++j)
      body(row, j, X(row, j) - centre.at(row, j));
}

}  // namespace

template <Isa isa, class T>
void ThinKernels<isa, T>::forward(In<T> X, Centre<T> centre, In<T> W, View<T> O,
                                  Upcoming upcoming) {
  const Index p = W.cols();
  Matrix<T> sums(lanes<T>, X.rows() * p);
  for_each_block(X, centre, p, upcoming,
                 [&](auto R, auto C, auto centred, Index row, Index col, Index first, Index end,
                     Prefetcher prefetcher) {
                   return forward_block<R.value, C.value, centred.value>(
                       X.row(row), X.row_stride(), from_row(centre, row), W.col(col),
                       W.col_stride(), first, end, sums.col(row * p + col), p, prefetcher);
                 });
  for (Index row = 0; row < X.rows(); ++row)
    for (Index col = 0; col < p; ++col)
      O(row, col) = sum_of_lanes<T, lanes<T>>(load(sums.col(row * p + col)));
  for_each_leftover(X, centre, [&](Index row, Index j, T x) {
    for (Index col = 0; col < p; ++col) O(row, col) += x * W(j, col);
  });
}

template <Isa isa, class T>
void ThinKernels<isa, T>::backward(In<T> X, Centre<T> centre, In<T> O, View<T> H,
                                   Upcoming upcoming) {
  const Index p = H.cols();
  const Matrix<T> outputs(O.t());
  for_each_block(X, centre, p, upcoming,
                 [&](auto R, auto C, auto centred, Index row, Index col, Index first, Index end,
                     Prefetcher prefetcher) {
                   return backward_block<R.value, C.value, centred.value>(
                       X.row(row), X.row_stride(), from_row(centre, row), H.col(col),
                       H.col_stride(), first, end, &outputs(col, row), p, prefetcher);
                 });
  for_each_leftover(X, centre, [&](Index row, Index j, T x) {
    for (Index col = 0; col < p; ++col) H(j, col) += x * O(row, col);
  });
}

template struct ThinKernels<this_isa, float>;
template struct ThinKernels<this_isa, double>;

}  // namespace hebbpca
