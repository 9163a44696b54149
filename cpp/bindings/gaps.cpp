// Probabilistic PCA of rows with gaps.
#include "operators/gaps/gaps.hpp"

#include "bindings/rows.hpp"

namespace hebbpca::bindings {
namespace {

gaps::Model gap_model(const LocalOperator& Z, const RowMajor<double>& U,
                      const RowMajor<double>& noise_shares, Vector mean) {
  if (std::ssize(mean) != Z.n_features()) throw py::value_error("the mean has the wrong size");
  return {view_of(U, Z.n_features(), noise_shares.size()), vector_of(noise_shares),
          std::move(mean)};
}

py::tuple gap_expectations(const LocalOperator& Z, const Weights& weights,
                           const RowMajor<double>& U, const RowMajor<double>& noise_shares,
                           const RowMajor<double>& mean, double noise, Precision precision,
                           Workers& workers) {
  const gaps::Model model = gap_model(Z, U, noise_shares, vector_of(mean));
  const RowWeights row_weights = weights_for(Z.n_rows(), weights);
  gaps::Expectations sums = without_gil(
      [&] { return gaps::expectations(Z, row_weights, model, noise, precision, workers); });
  return py::make_tuple(
      to_numpy(std::move(sums.pull)).attr("T"), to_numpy(std::move(sums.code_products)),
      to_numpy(std::move(sums.inverses)), to_numpy(sums.codes), to_numpy(sums.errors),
      to_numpy(sums.error_squares), to_numpy(sums.fill_squares), to_numpy(sums.doubts),
      to_numpy(std::move(sums.mostly_missing)), sums.squared_error, sums.log_determinant);
}

py::array_t<double> expected_product(const LocalOperator& Z, const Weights& weights,
                                     const RowMajor<double>& U,
                                     const RowMajor<double>& noise_shares,
                                     const RowMajor<double>& mean, double noise,
                                     const RowMajor<double>& W, Workers& workers) {
  const gaps::Model model = gap_model(Z, U, noise_shares, vector_of(mean));
  const RowWeights row_weights = weights_for(Z.n_rows(), weights);
  const View<const double> vectors = view_of(W, Z.n_features());
  return to_numpy(without_gil(
      [&] { return gaps::expected_product(Z, row_weights, model, noise, vectors, workers); }));
}

py::tuple infer_gaps(const LocalOperator& Z, const RowMajor<double>& U,
                     const RowMajor<double>& noise_shares, const RowMajor<double>& W,
                     Workers& workers) {
  const gaps::Model model = gap_model(Z, U, noise_shares, Vector(Z.n_features()));
  const View<const double> vectors = view_of(W, Z.n_features());
  gaps::Inferred inferred = without_gil([&] { return gaps::infer(Z, model, vectors, workers); });
  return py::make_tuple(to_numpy(std::move(inferred.codes)).attr("T"),
                        to_numpy(std::move(inferred.outputs)).attr("T"),
                        to_numpy(inferred.squared_errors), to_numpy(inferred.log_determinants));
}

}  // namespace

void bind_gaps(py::module_& module) {
  module.def("gap_expectations", gap_expectations, py::arg(), py::arg().noconvert(), py::arg(),
             py::arg(), py::arg(), py::arg(), py::arg(), py::arg());
  module.def("expected_product", expected_product, py::arg(), py::arg().noconvert(), py::arg(),
             py::arg(), py::arg(), py::arg(), py::arg(), py::arg());
  module.def("infer_gaps", infer_gaps);
}

}  // namespace hebbpca::bindings
