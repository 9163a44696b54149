// Both products walk along a few rows of X and a few columns of W or H at once, and keep one
// register for each (row, column) pair: a running sum going forward, an output going back.
#include "linalg/thin_products.hpp"
#include "platform/widening.hpp"

namespace hebbpca {
namespace {

constexpr int block_rows = register_count == 32 ? 6 : 3;
constexpr int block_cols = 4;

template <int value>
using Constant = std::integral_constant<int, value>;

enum class Centring { none, of_columns, of_rows };

// Fetches ahead at each step of a block. With many columns there are so many steps for each line
// that one fetch is enough, and more would cost a tenth of the time.
struct StepPrefetcher {
  static constexpr int most_fetches = ceil_div(Index{block_rows} * register_bytes / 2, cache_line);
  Prefetcher prefetcher;
  bool needs_most;

  [[gnu::always_inline]] void step() {
    prefetcher.fetch();
    if (needs_most)
      for (int i = 1; i < most_fetches; ++i) prefetcher.fetch();
  }
};

// Shares out the fetching of some memory evenly among a known number of blocks.
class PrefetchShares {
 public:
  PrefetchShares(Upcoming upcoming, Index n_blocks, Index steps_a_block)
      : run_(upcoming.first),
        run_stride_(upcoming.run_stride),
        blocks_a_run_(std::max<Index>(n_blocks / upcoming.n_runs, 1)),
        bytes_a_block_(upcoming.bytes / blocks_a_run_),
        needs_most_(bytes_a_block_ > steps_a_block * cache_line),
        pace_({run_, bytes_a_block_},
              steps_a_block * (needs_most_ ? StepPrefetcher::most_fetches : 1)) {}

  StepPrefetcher next() {
    if (blocks_done_ == blocks_a_run_) {
      blocks_done_ = 0;
      run_ += run_stride_;
    }
    return {pace_.moved_to(run_ + bytes_a_block_ * blocks_done_++), needs_most_};
  }

 private:
  const std::byte* run_;
  Index run_stride_, blocks_a_run_, bytes_a_block_, blocks_done_ = 0;
  bool needs_most_;
  Prefetcher pace_;
};

// Calls body(R, C, centred, row, col, first, end, prefetcher) for blocks of R rows, C columns and
// the features [first, end). The order keeps such a stretch of the columns in cache.
template <class T, class Body>
void for_each_block(Index n_rows, Index n, Centre<T> centre, Index p, Upcoming upcoming,
                    Body body) {
  // Long stretches suit the processor's own prefetching. Rows in separate runs gain a tenth from
  // stretches that fit the L1 cache.
  const Index most_steps = upcoming.n_runs > 1 ? 2048 / register_bytes * 6 / block_rows
                                               : std::clamp<Index>(2048 / p, 64, 256);
  const Index steps = n / lanes<T>;
  if (steps == 0) return;
  const Index n_stretches = ceil_div(steps, most_steps);
  const Index stretch = ceil_div(steps, n_stretches) * lanes<T>, whole = steps * lanes<T>;
  const Index row_blocks = n_rows / block_rows + n_rows % block_rows;
  PrefetchShares shares(upcoming, ceil_div(whole, stretch) * row_blocks * ceil_div(p, block_cols),
                        stretch / lanes<T>);

  const auto sweep = [&](auto centred) {
    for (Index first = 0; first < whole; first += stretch) {
      const Index end = std::min(first + stretch, whole);
      const auto across = [&](auto R, Index row) {
        const auto block = [&](auto C, Index col) {
          body(R, C, centred, row, col, first, end, shares.next());
        };
        Index col = 0;
        for (; col + block_cols <= p; col += block_cols) block(Constant<block_cols>{}, col);
        if (p - col == 3) block(Constant<3>{}, col);
        if (p - col == 2) block(Constant<2>{}, col);
        if (p - col == 1) block(Constant<1>{}, col);
      };
      Index row = 0;
      for (; row + block_rows <= n_rows; row += block_rows) across(Constant<block_rows>{}, row);
      for (; row < n_rows; ++row) across(Constant<1>{}, row);
    }
  };
  using enum Centring;
  if (centre.values.empty()) return sweep(std::integral_constant<Centring, none>{});
  if (centre.is_of_rows) return sweep(std::integral_constant<Centring, of_rows>{});
  sweep(std::integral_constant<Centring, of_columns>{});
}

template <int R, Centring centred, class T, class Stored>
[[gnu::always_inline]] inline void load_rows(Pack<T> (&x)[R], const Stored* first, Index stride,
                                             const T* centre, Index j) {
  for (int r = 0; r < R; ++r) x[r] = load_as<T>(first + r * stride + j);
  if constexpr (centred == Centring::of_columns)
    for (int r = 0; r < R; ++r) x[r] -= load(centre + j);
  if constexpr (centred == Centring::of_rows)
    for (int r = 0; r < R; ++r) x[r] -= broadcast(centre[r]);
  for (int r = 0; r < R; ++r) x[r] = in_register(x[r]);
}

template <int R, int C, Centring centred, class T, class Stored>
[[gnu::noinline]] void forward_block(const Stored* rows, Index row_stride, const T* centre,
                                     const T* columns, Index col_stride, Index first, Index end,
                                     T* sums, Index p, StepPrefetcher prefetcher) {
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
}

template <int R, int C, Centring centred, class T, class Stored>
[[gnu::noinline]] void backward_block(const Stored* rows, Index row_stride, const T* centre,
                                      T* columns, Index col_stride, Index first, Index end,
                                      const T* outputs, Index p, StepPrefetcher prefetcher) {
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
}

template <class T>
const T* from_row(Centre<T> centre, Index row) {
  return centre.values.empty() ? nullptr : &centre.values[centre.is_of_rows ? row : 0];
}

// Calls body(row, j, x) for the centred features past the last whole register.
template <class T, class Stored, class Body>
void for_each_leftover(View<const Stored> X, Centre<T> centre, Body body) {
  for (Index row = 0; row < X.rows(); ++row)
    for (Index j = X.cols() / lanes<T> * lanes<T>; j < X.cols(); ++j)
      body(row, j, X(row, j) - centre.at(row, j));
}

}  // namespace

template <Isa isa, class T, class Stored>
void ThinKernels<isa, T, Stored>::forward(In<Stored> X, Centre<T> centre, In<T> W, View<T> O,
                                          Upcoming upcoming) {
  const Index p = W.cols();
  Matrix<T> sums(lanes<T>, X.rows() * p);
  for_each_block(X.rows(), X.cols(), centre, p, upcoming,
                 [&](auto R, auto C, auto centred, Index row, Index col, Index first, Index end,
                     StepPrefetcher prefetcher) {
                   forward_block<R.value, C.value, centred.value>(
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

template <Isa isa, class T, class Stored>
void ThinKernels<isa, T, Stored>::backward(In<Stored> X, Centre<T> centre, In<T> O, View<T> H,
                                           Upcoming upcoming) {
  const Index p = H.cols();
  const Matrix<T> outputs(O.t());
  for_each_block(X.rows(), X.cols(), centre, p, upcoming,
                 [&](auto R, auto C, auto centred, Index row, Index col, Index first, Index end,
                     StepPrefetcher prefetcher) {
                   backward_block<R.value, C.value, centred.value>(
                       X.row(row), X.row_stride(), from_row(centre, row), H.col(col),
                       H.col_stride(), first, end, &outputs(col, row), p, prefetcher);
                 });
  for_each_leftover(X, centre, [&](Index row, Index j, T x) {
    for (Index col = 0; col < p; ++col) H(j, col) += x * O(row, col);
  });
}

template struct ThinKernels<this_isa, float>;
template struct ThinKernels<this_isa, double>;
template struct ThinKernels<this_isa, float, Narrower<float>>;
template struct ThinKernels<this_isa, double, Narrower<double>>;

}  // namespace hebbpca
