// What a fitted model computes for each row: scores, reconstructions and distances.
#include "bindings/rows.hpp"
#include "operators/affine.hpp"
#include "operators/distances.hpp"

namespace hebbpca::bindings {
namespace {

using ModelVector = const std::optional<RowMajor<double>>&;

PerColumn per_column(ModelVector values) {
  if (!values) return {};
  if (values->size() == 0) throw py::value_error("an attribute of the model is empty");
  return {values->data(), values->data() + values->size()};
}

template <class T>
py::object affine_map_in(const StoredArray& X, const py::array& components, bool is_inverse,
                         PerColumn centre, PerColumn scale, PerColumn deviations,
                         Workers& workers) {
  const RowMajor<T> matrix(components);
  const View<const T> stored = view_of(matrix);
  const ComponentModel<T> model{
      View<const T>::row_major(stored.data(), stored.rows(), stored.cols()), centre, scale,
      deviations};
  const Index width = is_inverse ? stored.cols() : stored.rows();
  py::array_t<T> result({X.rows, width});
  const auto outputs = View<T>::row_major(result.mutable_data(), X.rows, width);
  const auto map = is_inverse ? from_scores<T> : to_scores<T>;
  if (!without_gil([&] { return map(model, X, outputs, workers); })) return py::none();
  return result;
}

}  // namespace

void bind_projection(py::module_& module) {
  module.def("affine_map", [](const py::array& X, const py::array& components, bool is_inverse,
                              ModelVector centre, ModelVector scale, ModelVector deviations,
                              bool in_float32, Workers& workers) {
    const auto map = in_float32 ? affine_map_in<float> : affine_map_in<double>;
    return map(stored_array(X), components, is_inverse, per_column(centre), per_column(scale),
               per_column(deviations), workers);
  });

  module.def("squared_distances", [](const LocalOperator& data, const ColumnMajor<double>& V,
                                     const RowMajor<double>& outside,
                                     const RowMajor<double>& inside, Workers& workers) {
    const View<const double> vectors = view_of(V, data.n_features(), inside.size());
    if (outside.size() != vectors.rows()) throw py::value_error("an array has the wrong shape");
    const Vector a = vector_of(outside), b = vector_of(inside);
    return to_numpy(without_gil([&] { return squared_distances(data, vectors, a, b, workers); }));
  });
}

}  // namespace hebbpca::bindings
