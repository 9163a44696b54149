// Checks of what Python passes about rows.
#pragma once

#include <pybind11/stl.h>

#include <optional>

#include "bindings/arrays.hpp"
#include "operators/frame.hpp"
#include "rows/csr.hpp"
#include "rows/row_weights.hpp"

namespace hebbpca::bindings {

using Weights = std::optional<py::array_t<double, py::array::c_style>>;

// These view NumPy's memory, which the caller keeps alive.
StoredArray stored_array(const py::array& X);
CsrMatrix csr_matrix(Index rows, Index cols, const py::array& starts, const py::array& columns,
                     const py::array& values);
RowWeights weights_for(Index rows, const Weights& weights);

// The frame, if it suits rows of this many stored columns. Otherwise it throws.
Frame checked(Frame frame, Index stored_columns);

}  // namespace hebbpca::bindings
