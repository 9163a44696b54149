// Dense and sparse rows over NumPy's memory, which they keep alive and never write to.
#include "bindings/rows.hpp"

#include "operators/moments.hpp"
#include "rows/column_rows.hpp"
#include "rows/fingerprint.hpp"

namespace hebbpca::bindings {
namespace {

IndexArray indices(const py::array& array) {
  const bool wide = py::isinstance<py::array_t<std::int64_t, py::array::c_style>>(array);
  if (!wide && !py::isinstance<py::array_t<std::int32_t, py::array::c_style>>(array))
    throw py::value_error("indices must be contiguous int32 or int64");
  require_aligned(array);
  return {array.data(), array.size(), wide};
}

void require_elements(Index rows, Index cols) {
  if (rows < 1 || cols < 1) throw py::value_error("rows cannot be empty");
}

}  // namespace

StoredArray stored_array(const py::array& X) {
  if (X.ndim() < 1 || X.ndim() > 2) throw py::value_error("expected a 1-D or 2-D array");
  const bool is_row = X.ndim() == 1;
  const bool is_bfloat16 =
      X.dtype().kind() == 'V' && X.dtype().attr("name").cast<std::string>() == "bfloat16";
  return {static_cast<const std::byte*>(X.data()),
          is_row ? 1 : X.shape(0),
          X.shape(X.ndim() - 1),
          is_row ? X.nbytes() : X.strides(0),
          X.strides(X.ndim() - 1),
          is_bfloat16 ? 'B' : X.dtype().kind(),
          X.itemsize(),
          !X.dtype().attr("isnative").cast<bool>()};
}

CsrMatrix csr_matrix(Index rows, Index cols, const py::array& starts, const py::array& columns,
                     const py::array& values) {
  return {rows, cols, indices(starts), indices(columns), stored_array(values)};
}

RowWeights weights_for(Index rows, const Weights& weights) {
  if (!weights) return {};
  if (weights->size() != rows) throw py::value_error("expected one weight a row");
  require_aligned(*weights);
  return RowWeights({weights->data(), static_cast<std::size_t>(rows)});
}

static void check_decoding(const Decoding& decoding, Index stored_columns) {
  const auto& columns = decoding.columns;
  const bool ascend = std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end();
  if (!columns.empty() && (!ascend || columns.front() < 0 || columns.back() >= stored_columns))
    throw py::value_error("the chosen columns must ascend, within the rows' width");
  const Index width = decoding.width(stored_columns);
  if ((decoding.fills() && std::ssize(decoding.fill) != width) ||
      (decoding.clips() && std::ssize(decoding.lowest) != width))
    throw py::value_error("the decoding does not have the rows' width");
}

Frame checked(Frame frame, Index stored_columns) {
  check_decoding(frame.decoding, stored_columns);
  if (std::ssize(frame.centre) != frame.decoding.width(stored_columns))
    throw py::value_error("the frame does not have the rows' width");
  return frame;
}

void bind_rows(py::module_& module) {
  py::class_<DenseRows, std::shared_ptr<DenseRows>>(module, "DenseRows")
      .def("moments", [](const std::shared_ptr<DenseRows>& self, const Weights& weights,
                         const Decoding& decoding, Workers& workers) {
        const RowWeights row_weights = weights_for(self->layout.rows, weights);
        check_decoding(decoding, self->layout.cols);
        return without_gil([&] { return moments_of(self, row_weights, decoding, workers); });
      });

  py::class_<ArrayRows, DenseRows, std::shared_ptr<ArrayRows>>(module, "ArrayRows")
      .def(py::init([](const py::array& X) {
             const StoredArray array = stored_array(X);
             require_elements(array.rows, array.cols);
             return std::make_shared<ArrayRows>(array);
           }),
           py::arg().noconvert(), py::keep_alive<1, 2>());

  module.def(
      "column_rows",
      [](const std::vector<std::vector<py::array>>& arrays) {
        std::vector<ColumnGroup> groups(arrays.size());
        for (std::size_t i = 0; i < arrays.size(); ++i)
          for (const py::array& chunk : arrays[i]) groups[i].push_back(stored_array(chunk));
        return column_rows(std::move(groups));
      },
      py::arg().noconvert(), py::keep_alive<0, 1>());

  module.def(
      "row_range",
      [](const std::shared_ptr<DenseRows>& whole, Index start, Index stop) {
        return row_range(whole, {start, stop - start});
      },
      py::arg().none(false), py::arg(), py::arg(), py::keep_alive<0, 1>());

  module.def("fingerprint", [](const py::array& array, Workers& workers) {
    if ((array.flags() & (py::array::c_style | py::array::f_style)) == 0)
      throw py::value_error("expected a contiguous array");
    const std::span bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
    return without_gil([&] { return fingerprint(bytes, workers); });
  });

  py::class_<SparseRows, std::shared_ptr<SparseRows>>(module, "SparseRows")
      .def(py::init([](Index rows, Index cols, const py::array& starts, const py::array& columns,
                       const py::array& values, const Weights& weights, Workers& workers) {
             require_elements(rows, cols);
             const CsrMatrix X = csr_matrix(rows, cols, starts, columns, values);
             const RowWeights row_weights = weights_for(rows, weights);
             return without_gil(
                 [&] { return std::make_shared<SparseRows>(X, row_weights, workers); });
           }),
           py::arg(), py::arg(), py::arg().noconvert(), py::arg().noconvert(),
           py::arg().noconvert(), py::arg().noconvert(), py::arg(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>(), py::keep_alive<1, 7>())
      .def("moments", [](const SparseRows& self, const Decoding& decoding, Workers& workers) {
        check_decoding(decoding, self.X.cols);
        return without_gil([&] { return moments_of(self, decoding, workers); });
      });

  module.def("check_compressed", [](Index rows, Index cols, const py::array& starts,
                                    const py::array& columns, const py::array& values) {
    csr_matrix(rows, cols, starts, columns, values).check_structure();
  });
}

}  // namespace hebbpca::bindings
