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

// A new array of n_rows that map(model, outputs) fills, or None if that returns false.
template <class T, class Map>
py::object mapped_in(Index n_rows, const py::array& components, bool is_inverse, ModelVector centre,
                     ModelVector scale, ModelVector deviations, Map map) {
  const RowMajor<T> matrix(components);
  const View<const T> stored = view_of(matrix);
  const ComponentModel<T> model{
      View<const T>::row_major(stored.data(), stored.rows(), stored.cols()), per_column(centre),
      per_column(scale), per_column(deviations)};
  const Index width = is_inverse ? stored.cols() : stored.rows();
  py::array_t<T> result({n_rows, width});
  const auto outputs = View<T>::row_major(result.mutable_data(), n_rows, width);
  if (!without_gil([&] { return map(model, outputs); })) return py::none();
  return result;
}

template <class... Arguments>
py::object mapped(bool in_float32, const Arguments&... arguments) {
  return in_float32 ? mapped_in<float>(arguments...) : mapped_in<double>(arguments...);
}

}  // namespace

void bind_projection(py::module_& module) {
  module.def("affine_map", [](const py::array& array, bool is_inverse, const py::array& components,
                              ModelVector centre, ModelVector scale, ModelVector deviations,
                              bool in_float32, Workers& workers) {
    const StoredArray X = stored_array(array);
    return mapped(in_float32, X.rows, components, is_inverse, centre, scale, deviations,
                  [&](const auto& model, auto outputs) {
                    return is_inverse ? from_scores(model, X, outputs, workers)
                                      : to_scores(model, X, outputs, workers);
                  });
  });

  module.def("sparse_scores", [](Index rows, Index cols, const py::array& starts,
                                 const py::array& columns, const py::array& values,
                                 const py::array& components, ModelVector centre, ModelVector scale,
                                 ModelVector deviations, bool in_float32, Workers& workers) {
    const CsrMatrix X = csr_matrix(rows, cols, starts, columns, values);
    return mapped(
        in_float32, rows, components, false, centre, scale, deviations,
        [&](const auto& model, auto outputs) { return to_scores(model, X, outputs, workers); });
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
