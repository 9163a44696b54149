// The small values that pass between sources and solvers. They pickle, to reach Dask's workers.
#include <pybind11/native_enum.h>

#include "bindings/arrays.hpp"
#include "operators/moments.hpp"
#include "operators/operator.hpp"

namespace hebbpca::bindings {
namespace {

using Values = const RowMajor<double>&;

// Exposes a vector as a read-only array that keeps its owner alive.
template <class Class>
auto array_of(Vector Class::* member) {
  return [member](const py::object& self) {
    const Vector& values = self.cast<const Class&>().*member;
    py::array_t<double> array(std::ssize(values), values.data(), self);
    array.attr("setflags")(false);
    return array;
  };
}

template <class... Names>
auto reduce_to(Names... names) {
  return [=](const py::object& self) {
    return py::make_tuple(py::type::of(self), py::make_tuple(self.attr(names)...));
  };
}

void require_equal_sizes(Values a, Values b) {
  if (a.size() != b.size()) throw py::value_error("the widths differ");
}

}  // namespace

void bind_statistics(py::module_& module) {
  py::native_enum<Precision>(module, "Precision", "enum.Enum")
      .value("float32", Precision::float32)
      .value("float64", Precision::float64)
      .finalize();

  py::class_<Moments>(module, "Moments")
      .def(py::init([](Index rows, double weight, Values mean, Values scatter, Values magnitude) {
        require_equal_sizes(mean, scatter);
        require_equal_sizes(mean, magnitude);
        return Moments{rows, weight, vector_of(mean), vector_of(scatter), vector_of(magnitude)};
      }))
      .def_readonly("rows", &Moments::rows)
      .def_readonly("weight", &Moments::weight)
      .def_property_readonly("mean", array_of(&Moments::mean))
      .def_property_readonly("scatter", array_of(&Moments::scatter))
      .def_property_readonly("magnitude", array_of(&Moments::magnitude))
      .def("__add__",
           [](Moments self, const Moments& other) {
             self.merge(other);
             return self;
           })
      .def("__reduce__", reduce_to("rows", "weight", "mean", "scatter", "magnitude"));

  py::class_<Frame>(module, "Frame")
      .def(py::init([](Values centre, Values gain, double spread) {
        require_equal_sizes(centre, gain);
        return Frame{vector_of(centre), vector_of(gain), spread};
      }))
      .def_property_readonly("centre", array_of(&Frame::centre))
      .def_property_readonly("gain", array_of(&Frame::gain))
      .def_readonly("spread", &Frame::spread)
      .def("__reduce__", reduce_to("centre", "gain", "spread"));

  py::class_<Cost>(module, "Cost")
      .def(py::init([](double latency, double read, double column, double scatter, bool float32) {
             return Cost{latency, read, column, scatter, float32};
           }),
           py::arg("latency"), py::arg("read"), py::arg("column"), py::arg("scatter"),
           py::arg("float32_is_faster"))
      .def_readonly("latency", &Cost::latency)
      .def_readonly("read", &Cost::read)
      .def_readonly("column", &Cost::column)
      .def_readonly("scatter", &Cost::scatter)
      .def_readonly("float32_is_faster", &Cost::float32_is_faster)
      .def("__reduce__", reduce_to("latency", "read", "column", "scatter", "float32_is_faster"));
}

}  // namespace hebbpca::bindings
