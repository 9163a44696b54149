// NumPy arrays as views, and matrices as NumPy arrays.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <utility>

#include "linalg/matrix.hpp"
#include "platform/workers.hpp"

// An argument of type Workers takes the `Team` of _common/threads.py, whose threads it shares. A
// plain number, such as a task's on Dask, gets threads of its own.
template <>
struct pybind11::detail::type_caster<hebbpca::Workers> {
  PYBIND11_TYPE_CASTER(hebbpca::Workers, const_name("int"));

  bool load(handle source, bool /*convert*/) {
    if (!PyLong_Check(source.ptr())) return false;
    if (PyLong_CheckExact(source.ptr()))
      value = hebbpca::Workers(source.cast<int>());
    else
      value = *capsule(source.attr("workers")).get_pointer<hebbpca::Workers>();
    return true;
  }
};

namespace hebbpca::bindings {

namespace py = pybind11;

// An array that views a pickle or a message, as Dask's results do, can start at any byte.
constexpr int aligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

// Arguments of these types are converted if they must be; use them for small arrays only.
template <class T>
using RowMajor = py::array_t<T, py::array::c_style | py::array::forcecast | aligned>;
template <class T>
using ColumnMajor = py::array_t<T, py::array::f_style | py::array::forcecast | aligned>;

inline void require_aligned(const py::array& array) {
  if ((array.flags() & aligned) == 0) throw py::value_error("an array is not aligned");
}

template <class T, int flags>
View<const T> view_of(const py::array_t<T, flags>& array) {
  if (array.ndim() != 2) throw py::value_error("expected a 2-D array");
  require_aligned(array);
  constexpr Index size = sizeof(T);
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / size,
          array.strides(1) / size};
}

// The same, for an array that must have this many rows, and columns too unless `cols` is −1.
template <class T, int flags>
View<const T> view_of(const py::array_t<T, flags>& array, Index rows, Index cols = -1) {
  const View<const T> view = view_of(array);
  if (view.rows() != rows || (cols >= 0 && view.cols() != cols))
    throw py::value_error("an array has the wrong shape");
  return view;
}

template <class T, int flags>
View<T> writable_view_of(py::array_t<T, flags>& array) {
  const View<const T> view = view_of(array);
  return {array.mutable_data(), view.rows(), view.cols(), view.row_stride(), view.col_stride()};
}

inline Vector vector_of(const RowMajor<double>& array) {
  return {array.data(), array.data() + array.size()};
}

// The array takes the matrix's memory over.
template <class T>
py::array_t<T> to_numpy(Matrix<T> matrix) {
  auto owned = std::make_unique<Matrix<T>>(std::move(matrix));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Matrix<T>*>(held); });
  const View<T> view = owned.release()->view();
  return ColumnMajor<T>({view.rows(), view.cols()}, view.data(), owner);
}

template <class T>
py::array_t<T> to_numpy(const std::vector<T>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

inline py::array array_copy(In<double> view) { return to_numpy(Matrix<double>(view)); }

// A product that Python has computed, which must have this shape.
inline Matrix<double> returned_matrix(const py::object& result, Index rows, Index cols) {
  const ColumnMajor<double> array(result);
  Matrix<double> product(view_of(array, rows, cols));
  if (!all_finite<double>(product))
    throw py::value_error("A product is not finite: the data changed between passes.");
  return product;
}

// Counts the calls that have let the GIL go, so that Python's exit can wait for them: see exit.cpp.
struct CallInFlight {
  CallInFlight();
  CallInFlight(const CallInFlight&) = delete;
  CallInFlight& operator=(const CallInFlight&) = delete;
  ~CallInFlight();
};

template <class Work>
auto without_gil(Work&& work) {
  const CallInFlight counted;
  const py::gil_scoped_release released;
  return work();
}

}  // namespace hebbpca::bindings
