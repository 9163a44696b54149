#include "linalg/tall.hpp"

#include "linalg/blas.hpp"
#include "linalg/thin_products.hpp"

namespace hebbpca {
namespace {

// GEMM repacks V on every call, which only pays once it meets many columns.
bool is_thin(In<double> W) {
  return W.cols() < tuning::narrowest_for_gemm && thin_kernels_suit(W.rows(), W.cols());
}

// Narrow products wait for memory: reading an element takes about as long as 16 flops.
double work_of(In<double> V, Index p) { return (2.0 * p + 16) * V.rows() * V.cols(); }

// Calls body(first, count) on strips of `range`, answering Ctrl-C in between.
template <class Body>
void for_each_strip(Range range, Index strip, Body body) {
  for (Index first = range.first; first < range.end(); first += strip) {
    checkpoint();
    body(first, std::min(strip, range.end() - first));
  }
}

Index rows_per_strip(Index cols) {
  return std::max<Index>(256, (1 << 16) / std::max<Index>(cols, 1));
}

// C = AB + βC. B is cut where it is so wide that one call would keep Ctrl-C waiting.
void multiply_in_strips(In<double> A, In<double> B, View<double> C, double beta) {
  constexpr Index strip = 1024;  // wide enough that repacking A for each costs nothing to speak of
  for_each_strip({0, B.cols()}, strip, [&](Index first, Index count) {
    multiply(A, B.col_range(first, count), C.col_range(first, count), 1, beta);
  });
}

// C = VᵀW, on one thread
void set_inner_products(In<double> V, In<double> W, View<double> C, bool by_thin_kernels) {
  set_to_zero(C);
  if (by_thin_kernels)
    for_each_strip({0, V.cols()}, thin_tile_rows, [&](Index first, Index count) {
      thin_forward<double>(V.col_range(first, count).t(), {}, W, C.row_range(first, count));
    });
  else
    for_each_strip({0, V.rows()}, rows_per_strip(W.cols()), [&](Index first, Index count) {
      multiply_in_strips(V.row_range(first, count).t(), W.row_range(first, count), C, 1);
    });
}

}  // namespace

void set_to_zero(View<double> W) {
  for (Index j = 0; j < W.cols(); ++j) {
    checkpoint();
    std::fill_n(W.col(j), W.rows(), 0.0);
  }
}

Matrix<double> zeros(Workers& workers, Index n_rows, Index n_cols) {
  auto W = Matrix<double>::uninitialized(n_rows, n_cols);
  workers.split(n_cols, 8.0 * W.size(),
                [&](Range cols) { set_to_zero(W.col_range(cols.first, cols.count)); });
  return W;
}

Matrix<double> copy_of(Workers& workers, In<double> W) {
  auto result = Matrix<double>::uninitialized(W.rows(), W.cols());
  workers.split(W.cols(), work_of(W, 0), [&](Range cols) {
    for_each_strip(cols, 16, [&](Index first, Index count) {
      copy(W.col_range(first, count), result.col_range(first, count));
    });
  });
  return result;
}

void copy_rows(Workers& workers, In<double> from, View<double> to) {
  workers.split(to.rows(), 32.0 * to.rows() * to.cols(), [&](Range rows) {
    copy(from.row_range(rows.first, rows.count), to.row_range(rows.first, rows.count));
  });
}

void randomize(View<double> W, Random& random) {
  for (Index j = 0; j < W.cols(); ++j)
    for (Index i = 0; i < W.rows(); ++i) W(i, j) = static_cast<std::int64_t>(random()) * 0x1p-63;
}

Vector column_norms(In<double> W) {
  Vector norms(W.cols());
  for (Index j = 0; j < W.cols(); ++j) norms[j] = norm(W.col(j), W.rows());
  return norms;
}

void normalize_columns(View<double> W) {
  const Vector norms = column_norms(W);
  for (Index j = 0; j < W.cols(); ++j)
    for (Index i = 0; i < W.rows() && norms[j] > 0; ++i) W(i, j) /= norms[j];
}

Matrix<double> side_by_side(In<double> A, In<double> B) {
  auto both = Matrix<double>::uninitialized(A.rows(), A.cols() + B.cols());
  copy(A, both.col_range(0, A.cols()));
  copy(B, both.col_range(A.cols(), B.cols()));
  return both;
}

Matrix<double> inner_products(Workers& workers, In<double> V, In<double> W) {
  const double flops = work_of(V, W.cols());
  if (2 * V.cols() > V.rows()) {  // V is not tall, so its columns are shared out
    auto products = Matrix<double>::uninitialized(V.cols(), W.cols());
    workers.split(V.cols(), flops, [&](Range cols) {
      set_inner_products(V.col_range(cols.first, cols.count), W,
                         products.row_range(cols.first, cols.count), is_thin(W));
    });
    return products;
  }
  // Each part has its own sum, so none gets fewer rows than that sum has columns.
  const int n_parts = workers.parts_for(flops, V.rows() / std::max<Index>(W.cols(), 64));
  return workers.reduce_arrays(n_parts, V.cols() * W.cols(), [&](int part) {
    const Range rows = share_of(V.rows(), part, n_parts, 16);
    auto sum = Matrix<double>::uninitialized(V.cols(), W.cols());
    set_inner_products(V.row_range(rows.first, rows.count), W.row_range(rows.first, rows.count),
                       sum, is_thin(W));
    return sum;
  });
}

void add_combinations(Workers& workers, In<double> V, In<double> C, View<double> W, double alpha) {
  Matrix<double> scaled(C);
  for (Index i = 0; i < scaled.size(); ++i) scaled.data()[i] *= alpha;
  workers.split(V.rows(), work_of(V, W.cols()), [&](Range rows) {
    if (is_thin(W))
      for_each_strip({0, V.cols()}, thin_tile_rows, [&](Index first, Index count) {
        thin_backward<double>(V.row_range(rows.first, rows.count).col_range(first, count).t(), {},
                              scaled.row_range(first, count), W.row_range(rows.first, rows.count));
      });
    else
      for_each_strip(rows, rows_per_strip(W.cols()), [&](Index first, Index count) {
        multiply_in_strips(V.row_range(first, count), scaled, W.row_range(first, count), 1);
      });
  });
}

Matrix<double> combinations(Workers& workers, In<double> V, In<double> C) {
  auto W = Matrix<double>::uninitialized(V.rows(), C.cols());
  workers.split(V.rows(), work_of(V, C.cols()), [&](Range rows) {
    for_each_strip(rows, rows_per_strip(C.cols()), [&](Index first, Index count) {
      multiply_in_strips(V.row_range(first, count), C, W.row_range(first, count), 0);
    });
  });
  return W;
}

void recombine(Workers& workers, View<double> V, In<double> C) {
  workers.split(V.rows(), work_of(V, C.cols()), [&](Range rows) {
    const Index strip = std::min(rows.count, rows_per_strip(4 * C.cols()));
    auto scratch = Matrix<double>::uninitialized(strip, C.cols());
    for_each_strip(rows, strip, [&](Index first, Index count) {
      multiply_in_strips(V.row_range(first, count), C, scratch.row_range(0, count), 0);
      copy(scratch.row_range(0, count), V.row_range(first, count).col_range(0, C.cols()));
    });
  });
}

Matrix<double> project_out(Workers& workers, In<double> V, View<double> W) {
  Matrix<double> overlaps = inner_products(workers, V, W);
  add_combinations(workers, V, overlaps, W, -1);
  return overlaps;
}

}  // namespace hebbpca
