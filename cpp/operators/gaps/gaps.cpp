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

// Z's rows carry √w, and so do their codes and errors.
template <Isa isa, class T>
Expectations expectations_of(Range share, Tile<isa, T> tile, RowWeights all_weights, In<T> U,
                             double noise) {
  const Index n = U.rows(), k = U.cols();
  Expectations sums{Matrix<double>(k, n), Matrix<double>(k, k), Matrix<double>(k, k), Vector(k),
                    Vector(n)};
  PaddedRows<T> recent_pull(n, k);
  Matrix<T> code_products(k, k);
  const Index chunk_rows = round_up(rows_per_short_sum, tile.most_rows());
  for (Index first = share.first; first < share.end(); first += tile.most_rows()) {
    checkpoint();
    const Range rows{first, std::min(tile.most_rows(), share.end() - first)};
    const RowWeights weights = all_weights.of(rows);
    tile.encode(rows, weights, [&](const Pattern<T>& pattern) {
      double weight = 0;
      for (const Index i : pattern.rows) weight += weights[i];
      add<T>(pattern.inverse, weight, sums.inverses.t());
      sums.log_determinant += weight * pattern.log_determinant;
      // UᵤA⁻¹ and −UₒA⁻¹ differ by UA⁻¹, which is in the span of U.
      const double factor = (pattern.lists_gaps ? weight : -weight) * noise;
      GapKernels<isa, T>::add_row_products(U, pattern.columns, pattern.inverse, factor,
                                           recent_pull.view());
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
      recent_pull.clear();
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

template <Isa isa>
void infer_share(Range share, Tile<isa, double> tile, Index n, Inferred& inferred) {
  Vector error_sums(n);
  for (Index first = share.first; first < share.end(); first += tile.most_rows()) {
    checkpoint();
    const Range rows{first, std::min(tile.most_rows(), share.end() - first)};
    tile.encode(rows, {}, [&](const Pattern<double>& pattern) {
      for (const Index i : pattern.rows)
        inferred.log_determinants[first + i] = pattern.log_determinant;
    });
    copy(tile.codes(), inferred.codes.t().row_range(first, rows.count));
    tile.errors({}, error_sums, [&](Index i, double squared_error) {
      inferred.squared_errors[first + i] = squared_error;
    });
  }
}

}  // namespace

Expectations expectations(const LocalOperator& Z, RowWeights weights, const Model& model,
                          double noise, Precision precision, Workers& workers) {
  if (precision == Precision::float32)
    return expectations_in<float>(Z, weights, model, noise, workers);
  return expectations_in<double>(Z, weights, model, noise, workers);
}

Inferred infer(const LocalOperator& Z, const Model& model, Workers& workers) {
  const Index n_rows = Z.n_rows(), k = model.U.cols();
  Inferred inferred{Matrix<double>::uninitialized(k, n_rows), Vector(n_rows), Vector(n_rows)};
  const PaddedRows<double> U = padded_copy<double>(model.U);
  const int n_parts = parts_for(Z, k, workers);
  workers.run(n_parts, [&](int part) {
    with_active_isa([&](auto isa) {
      infer_share(share_of(n_rows, part, n_parts), Tile<isa.value, double>(Z, model, U.view()),
                  Z.n_features(), inferred);
    });
  });
  return inferred;
}

}  // namespace hebbpca::gaps
