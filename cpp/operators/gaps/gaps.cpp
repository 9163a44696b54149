#include "operators/gaps/gaps.hpp"

#include "operators/dense_tiles.hpp"
#include "operators/gaps/tile.hpp"

namespace hebbpca::gaps {
namespace {

// total += factor·part
template <class T>
void add(In<T> part, double factor, View<double> total) {
  for (Index i = 0; i < total.rows(); ++i)
    for (Index j = 0; j < total.cols(); ++j) total.row(i)[j] += factor * part.row(i)[j];
}

void add(const Vector& part, Vector& total) {
  std::ranges::transform(total, part, total.begin(), std::plus());
}

void add(const Expectations& part, Expectations& total) {
  add<double>(part.pull.t(), 1, total.pull.t());
  add<double>(part.code_products.t(), 1, total.code_products.t());
  add<double>(part.inverses.t(), 1, total.inverses.t());
  add(part.codes, total.codes);
  add(part.errors, total.errors);
  add(part.error_squares, total.error_squares);
  add(part.fill_squares, total.fill_squares);
  add(part.doubts, total.doubts);
  add<double>(part.mostly_missing.t(), 1, total.mostly_missing.t());
  total.squared_error += part.squared_error;
  total.log_determinant += part.log_determinant;
}

template <class T>
PaddedRows<T> padded_copy(In<double> U) {
  PaddedRows<T> rows(U.rows(), U.cols());
  copy(U, rows.view());
  return rows;
}

int parts_for(const LocalOperator& Z, Index k, const Workers& workers) {
  const double flops_a_row = (8.0 * k + 40) * Z.n_features() + 2.0 * k * k * k;
  return workers.parts_for(flops_a_row * Z.n_rows(), Z.n_rows() / 4);
}

double weight_of(std::span<const Index> rows, RowWeights weights) {
  double weight = 0;
  for (const Index i : rows) weight += weights[i];
  return weight;
}

// Z's rows carry √w, and so do their codes and errors.
template <Isa isa, class T>
Expectations expectations_of(Range share, Tile<isa, T> tile, RowWeights all_weights, In<T> U,
                             double noise) {
  const Index n = U.rows(), k = U.cols();
  Expectations sums{.pull = Matrix<double>(k, n),
                    .code_products = Matrix<double>(k, k),
                    .inverses = Matrix<double>(k, k),
                    .codes = Vector(k),
                    .errors = Vector(n),
                    .error_squares = Vector(n),
                    .fill_squares = Vector(n),
                    .doubts = Vector(n),
                    .mostly_missing = Matrix<double>(k, k)};
  PaddedRows<T> recent_pull(n, k), recent_doubt(n, k);
  Matrix<T> code_products(k, k);
  const Index chunk_rows = round_up(rows_per_short_sum, tile.most_rows());
  for (Index first = share.first; first < share.end(); first += tile.most_rows()) {
    checkpoint();
    const Range rows{first, std::min(tile.most_rows(), share.end() - first)};
    const RowWeights weights = all_weights.of(rows);
    tile.encode(rows, weights, [&](const Pattern<T>& pattern) {
      const double weight = weight_of(pattern.rows, weights);
      add<T>(pattern.inverse, weight, sums.inverses.t());
      sums.log_determinant += weight * pattern.log_determinant;
      // UᵤA⁻¹ and −UₒA⁻¹ differ by UA⁻¹, which is in the span of U.
      if (!pattern.lists_gaps) add<T>(pattern.inverse, weight, sums.mostly_missing.t());
      const double factor = pattern.lists_gaps ? weight : -weight;
      GapKernels<isa, T>::add_row_products(U, pattern.columns, pattern.inverse, factor,
                                           recent_doubt.view());
    });
    const View<const T> S = tile.codes();
    const View<const T> E = tile.errors(weights, sums.errors, [&](Index i, double squared_error) {
      sums.squared_error += squared_error;
      for (Index c = 0; c < k; ++c) sums.codes[c] += weights.root(i) * S(i, c);
    });
    add_product(E.t(), S, recent_pull.view());
    multiply(S.t(), S, code_products);
    add<T>(code_products.t(), 1, sums.code_products.t());

    if ((rows.end() - share.first) % chunk_rows == 0 || rows.end() == share.end()) {
      add<T>(recent_pull.view(), 1, sums.pull.t());
      add<T>(recent_doubt.view(), noise, sums.pull.t());
      for (Index j = 0; j < n; ++j)
        sums.doubts[j] +=
            std::inner_product(U.row(j), U.row(j) + k, recent_doubt.view().row(j), 0.0);
      tile.move_squares(sums.error_squares, sums.fill_squares);
      recent_pull.clear();
      recent_doubt.clear();
    }
  }
  return sums;
}

template <class T>
Expectations expectations_in(const LocalOperator& Z, RowWeights weights, const Model& model,
                             double noise, Workers& workers) {
  const PaddedRows<T> U = padded_copy<T>(model.U);
  const int n_parts = parts_for(Z, model.U.cols(), workers);
  const auto sums_of = [&](int part) {
    Expectations sums;
    with_active_isa([&](auto isa) {
      sums = expectations_of(share_of(Z.n_rows(), part, n_parts),
                             Tile<isa.value, T>(Z, model, U.view()), weights, U.view(), noise);
    });
    return sums;
  };
  return workers.reduce(n_parts, sums_of,
                        [](Expectations& total, const Expectations& part) { add(part, total); });
}

// O = ẐW. A filled row is its errors plus Us, since the errors are 0 in the gaps.
void project_filled(In<double> E, In<double> S, In<double> W, In<double> UtW, View<double> O) {
  multiply(E, W, O);
  add_product(S, UtW, O);
}

Matrix<double> inner_products(In<double> U, In<double> W) {
  Matrix<double> UtW(U.cols(), W.cols());
  if (W.cols() > 0) multiply(U.t(), W, UtW);
  return UtW;
}

// U and W are padded.
template <Isa isa>
PaddedRows<double> product_of_share(Range share, Tile<isa, double> tile, RowWeights all_weights,
                                    In<double> U, double noise, In<double> W) {
  using Kernels = GapKernels<isa, double>;
  const Index n = U.rows(), k = U.cols(), p = W.cols();
  const Matrix<double> UtW = inner_products(U, W);
  const std::vector<std::int32_t> all_rows = list_of_all(k);
  PaddedRows<double> H(n, p), inner(round_up(k, at_once), p), solved(k, p);
  Matrix<double> codes_by_outputs(k, p), outputs(tile.most_rows(), p);
  Vector error_sums(n);
  for (Index first = share.first; first < share.end(); first += tile.most_rows()) {
    checkpoint();
    const Range rows{first, std::min(tile.most_rows(), share.end() - first)};
    const RowWeights weights = all_weights.of(rows);
    tile.encode(rows, weights, [&](const Pattern<double>& pattern) {
      const Listed gaps = tile.gaps_of(pattern.rows[0]);
      if (gaps.empty()) return;
      // Hᵤ += σ²UᵤA⁻¹UᵤᵀWᵤ, from right to left
      inner.clear();
      solved.clear();
      const View<double> UtWu = inner.view().row_range(0, k);
      Kernels::add_cross_products(U, W, gaps, UtWu);
      Kernels::add_row_products(pattern.inverse, all_rows, UtWu, noise, solved.view());
      Kernels::add_row_products(U, gaps, solved.view(), weight_of(pattern.rows, weights), H.view());
    });
    const View<const double> S = tile.codes();
    const View<const double> E = tile.errors(weights, error_sums, [](Index, double) {});
    const View<double> O = outputs.row_range(0, rows.count);
    project_filled(E, S, W, UtW, O);
    add_product(E.t(), O, H.view());
    add_product(S.t(), O, codes_by_outputs);
  }
  add_product(U, codes_by_outputs, H.view());
  return H;
}

template <Isa isa>
void infer_share(Range share, Tile<isa, double> tile, In<double> U, In<double> W,
                 Inferred& inferred) {
  const Matrix<double> UtW = inner_products(U, W);
  Vector error_sums(U.rows());
  for (Index first = share.first; first < share.end(); first += tile.most_rows()) {
    checkpoint();
    const Range rows{first, std::min(tile.most_rows(), share.end() - first)};
    tile.encode(rows, {}, [&](const Pattern<double>& pattern) {
      for (const Index i : pattern.rows)
        inferred.log_determinants[first + i] = pattern.log_determinant;
    });
    copy(tile.codes(), inferred.codes.t().row_range(first, rows.count));
    const View<const double> E = tile.errors({}, error_sums, [&](Index i, double squared_error) {
      inferred.squared_errors[first + i] = squared_error;
    });
    if (W.cols() > 0)
      project_filled(E, tile.codes(), W, UtW, inferred.outputs.t().row_range(first, rows.count));
  }
}

}  // namespace

Expectations expectations(const LocalOperator& Z, RowWeights weights, const Model& model,
                          double noise, Precision precision, Workers& workers) {
  if (precision == Precision::float32)
    return expectations_in<float>(Z, weights, model, noise, workers);
  return expectations_in<double>(Z, weights, model, noise, workers);
}

Matrix<double> expected_product(const LocalOperator& Z, RowWeights weights, const Model& model,
                                double noise, In<double> W, Workers& workers) {
  const PaddedRows<double> U = padded_copy<double>(model.U);
  const int n_parts = parts_for(Z, model.U.cols(), workers);
  const PaddedRows<double> padded_W = padded_copy<double>(W);
  return workers.reduce_arrays(n_parts, W.rows() * W.cols(), [&](int part) {
    Matrix<double> sum;
    with_active_isa([&](auto isa) {
      const PaddedRows<double> H = product_of_share(share_of(Z.n_rows(), part, n_parts),
                                                    Tile<isa.value, double>(Z, model, U.view()),
                                                    weights, U.view(), noise, padded_W.view());
      sum = Matrix<double>(H.view());
    });
    return sum;
  });
}

Inferred infer(const LocalOperator& Z, const Model& model, In<double> W, Workers& workers) {
  const Index n_rows = Z.n_rows(), k = model.U.cols();
  Inferred inferred{Matrix<double>::uninitialized(k, n_rows),
                    Matrix<double>::uninitialized(W.cols(), n_rows), Vector(n_rows),
                    Vector(n_rows)};
  const PaddedRows<double> U = padded_copy<double>(model.U);
  const int n_parts = parts_for(Z, k, workers);
  workers.run(n_parts, [&](int part) {
    with_active_isa([&](auto isa) {
      infer_share(share_of(n_rows, part, n_parts), Tile<isa.value, double>(Z, model, U.view()),
                  U.view(), W, inferred);
    });
  });
  return inferred;
}

}  // namespace hebbpca::gaps
