// The work on each row that outliers' limits and robust PCA need.
#include "analysis/mcd.hpp"
#include "analysis/observed.hpp"
#include "bindings/arrays.hpp"

namespace hebbpca::bindings {
namespace {

void require_majority(Index h, Index n_rows) {
  if (2 * h <= n_rows || h > n_rows) throw py::value_error("h must be more than half of the rows");
}

py::tuple column_mcds(const RowMajor<double>& array, Index h, double reach) {
  const View<const double> A = view_of(array);
  require_majority(h, A.rows());
  Vector locations, scales;
  without_gil([&] {
    for (Index j = 0; j < A.cols(); ++j) {
      Vector column(A.rows());
      for (Index i = 0; i < A.rows(); ++i) column[i] = A(i, j);
      const LocationAndScale found = univariate_mcd(std::move(column), h, reach);
      locations.push_back(found.location);
      scales.push_back(found.scale);
    }
  });
  return py::make_tuple(to_numpy(locations), to_numpy(scales));
}

py::tuple concentrate_rows(const RowMajor<double>& rows, Index h, const RowMajor<double>& centre,
                           const RowMajor<double>& covariance) {
  const Index k = centre.size();
  const View<const double> T = view_of(rows, view_of(rows).rows(), k);
  require_majority(h, T.rows());
  Ellipsoid start{vector_of(centre), Matrix<double>(view_of(covariance, k, k))};
  Concentrated found = without_gil([&] { return concentrate(T, h, std::move(start)); });
  return py::make_tuple(found.log_determinant, to_numpy(found.ellipsoid.centre),
                        to_numpy(std::move(found.ellipsoid.covariance)), to_numpy(found.distances));
}

py::tuple residuals_of_observed(const RowMajor<double>& rows, const ColumnMajor<double>& vectors) {
  const View<const double> Z = view_of(rows), V = view_of(vectors, Z.cols());
  ObservedResiduals found = without_gil([&] { return observed_residuals(Z, V); });
  return py::make_tuple(to_numpy(std::move(found.residuals)).attr("T"),
                        to_numpy(std::move(found.freedom)).attr("T"));
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.def("column_mcds", column_mcds);
  module.def("concentrate", concentrate_rows);
  module.def("observed_residuals", residuals_of_observed);
}

}  // namespace hebbpca::bindings
