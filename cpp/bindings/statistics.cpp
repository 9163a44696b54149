// The small values that pass between rows, operators and solvers. They pickle, to reach Dask's
// workers.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "operators/capabilities.hpp"
#include "operators/standardization.hpp"

namespace hebbpca::bindings {
namespace {

using namespace pybind11::literals;
using Values = const RowMajor<double>&;

// Exposes a vector as a read-only array that keeps its owner alive.
template <class Class, class T>
auto array_of(std::vector<T> Class::* member) {
  return [member](const py::object& self) {
    const std::vector<T>& values = self.cast<const Class&>().*member;
    py::array_t<T> array(std::ssize(values), values.data(), self);
    py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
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

void bind_moments(py::module_& module) {
  py::class_<Moments>(module, "Moments")
      .def(py::init([](Index rows, double weight, Values mean, Values scatter, Values magnitude,
                       const std::optional<RowMajor<double>>& observed) {
             require_equal_sizes(mean, scatter);
             require_equal_sizes(mean, magnitude);
             if (observed) require_equal_sizes(mean, *observed);
             return Moments{rows,
                            weight,
                            vector_of(mean),
                            vector_of(scatter),
                            vector_of(magnitude),
                            observed ? vector_of(*observed) : Vector(mean.size(), weight)};
           }),
           "rows"_a, "weight"_a, "mean"_a, "scatter"_a, "magnitude"_a, "observed"_a = py::none())
      .def_static("none", &Moments::none)
      .def_readonly("rows", &Moments::rows)
      .def_readonly("weight", &Moments::weight)
      .def_property_readonly("mean", array_of(&Moments::mean))
      .def_property_readonly("scatter", array_of(&Moments::scatter))
      .def_property_readonly("magnitude", array_of(&Moments::magnitude))
      .def_property_readonly("observed", array_of(&Moments::observed))
      .def("are_within",
           [](const Moments& self, double largest) {
             return std::ranges::all_of(self.mean, [](double x) { return std::isfinite(x); }) &&
                    std::ranges::all_of(self.magnitude, [&](double x) { return x <= largest; });
           })
      .def("__add__",
           [](Moments self, const Moments& other) {
             self.merge(other);
             return self;
           })
      .def("__reduce__", reduce_to("rows", "weight", "mean", "scatter", "magnitude", "observed"));
}

void bind_frames(py::module_& module) {
  const py::tuple none;
  py::class_<Decoding>(module, "Decoding")
      .def(py::init([](const RowMajor<std::int32_t>& columns, bool has_gaps, Values fill,
                       Values lowest, Values highest) {
             require_equal_sizes(lowest, highest);
             return Decoding{{columns.data(), columns.data() + columns.size()},
                             has_gaps || fill.size() > 0,
                             vector_of(fill),
                             vector_of(lowest),
                             vector_of(highest)};
           }),
           "columns"_a = none, "has_gaps"_a = false, "fill"_a = none, "lowest"_a = none,
           "highest"_a = none)
      .def_property_readonly("columns", array_of(&Decoding::columns))
      .def_readonly("has_gaps", &Decoding::has_gaps)
      .def_property_readonly("fill", array_of(&Decoding::fill))
      .def_property_readonly("lowest", array_of(&Decoding::lowest))
      .def_property_readonly("highest", array_of(&Decoding::highest))
      .def("width", &Decoding::width)
      .def("__reduce__", reduce_to("columns", "has_gaps", "fill", "lowest", "highest"));

  py::class_<Frame>(module, "Frame")
      .def(py::init([](Values centre, Values gain, double spread, const Decoding& decoding) {
             require_equal_sizes(centre, gain);
             return Frame{vector_of(centre), vector_of(gain), spread, decoding};
           }),
           "centre"_a, "gain"_a, "spread"_a = 0, "decoding"_a = Decoding())
      .def_property_readonly("centre", array_of(&Frame::centre))
      .def_property_readonly("gain", array_of(&Frame::gain))
      .def_readonly("spread", &Frame::spread)
      .def_readonly("decoding", &Frame::decoding)
      .def("__reduce__", reduce_to("centre", "gain", "spread", "decoding"));
}

// The results are the fields of `Standardization` in _pca/standardization.py, and the total.
py::tuple standardized(const Moments& moments, double degrees_of_freedom, bool center,
                       const std::optional<RowMajor<double>>& divisors, bool by_deviations,
                       double rounding, const std::optional<RowMajor<bool>>& known_constant) {
  const Index n = std::ssize(moments.mean);
  if ((divisors && divisors->size() != n) || (known_constant && known_constant->size() != n))
    throw py::value_error("the widths differ");
  py::array_t<bool> flags(n);
  const std::span is_constant(flags.mutable_data(), n);
  Vector fill = moments.mean;
  for (Index j = 0; j < n; ++j) {
    is_constant[j] =
        known_constant ? known_constant->data()[j] : is_within_rounding(moments, j, rounding);
    if (moments.observed[j] <= 0) fill[j] = std::numeric_limits<double>::quiet_NaN();
  }
  const Standardized found =
      standardize(moments, degrees_of_freedom, center,
                  divisors ? vector_of(*divisors) : Vector(n, 1), by_deviations, is_constant);
  const py::object mean = to_numpy(center ? moments.mean : Vector(n));
  return py::make_tuple(mean, mean, to_numpy(found.scale), found.exponent, to_numpy(found.diagonal),
                        to_numpy(found.centred_diagonal), flags, moments.weight, degrees_of_freedom,
                        to_numpy(moments.observed), to_numpy(fill), found.total);
}

void bind_standardization(py::module_& module) {
  module.def("standardize", standardized);
  module.def("frame_of", [](Values centre, Values scale, Values diagonal, int exponent,
                            double weight, const Decoding& decoding) {
    require_equal_sizes(centre, scale);
    require_equal_sizes(centre, diagonal);
    return frame_of(vector_of(centre), vector_of(scale), vector_of(diagonal), exponent, weight,
                    decoding);
  });
}

void bind_capabilities(py::module_& module) {
  py::native_enum<Precision>(module, "Precision", "enum.Enum")
      .value("float32", Precision::float32)
      .value("float64", Precision::float64)
      .finalize();

  py::class_<Cost>(module, "Cost")
      .def(py::init<double, double, double, double>(), "latency"_a, "read"_a, "column"_a,
           "scatter"_a)
      .def_readonly("latency", &Cost::latency)
      .def_readonly("read", &Cost::read)
      .def_readonly("column", &Cost::column)
      .def_readonly("scatter", &Cost::scatter)
      .def("__reduce__", reduce_to("latency", "read", "column", "scatter"));

  const Arithmetic plain;
  py::class_<Arithmetic>(module, "Arithmetic")
      .def(py::init<double, double, double, double>(), "roundoff"_a = plain.roundoff,
           "column_speedup"_a = plain.column_speedup, "scatter_speedup"_a = plain.scatter_speedup,
           "read_speedup"_a = plain.read_speedup)
      .def_readonly("roundoff", &Arithmetic::roundoff)
      .def_readonly("column_speedup", &Arithmetic::column_speedup)
      .def_readonly("scatter_speedup", &Arithmetic::scatter_speedup)
      .def_readonly("read_speedup", &Arithmetic::read_speedup)
      .def("__reduce__",
           reduce_to("roundoff", "column_speedup", "scatter_speedup", "read_speedup"));

  py::class_<Gram>(module, "Gram")
      .def(py::init<Index, double>(), "side"_a, "cost"_a)
      .def_readonly("side", &Gram::side)
      .def_readonly("cost", &Gram::cost)
      .def("__reduce__", reduce_to("side", "cost"));

  py::class_<DeviceCost>(module, "DeviceCost")
      .def(py::init<double, double, double, double, double, double>(), "step"_a, "flops"_a,
           "bytes_per_second"_a, "eigen_per_row"_a, "eigen_per_cube"_a, "memory"_a);

  // A copy that is sent to another process has no device.
  py::class_<Capabilities>(module, "Capabilities")
      .def(py::init([](Cost cost, std::optional<Arithmetic> float32, std::optional<Gram> gram,
                       std::optional<DeviceCost> device, bool is_factored) {
             return Capabilities{cost, float32, gram, device, {}, is_factored};
           }),
           "cost"_a, "float32"_a = py::none(), "gram"_a = py::none(), "device"_a = py::none(),
           "is_factored"_a = true)
      .def_readonly("cost", &Capabilities::cost)
      .def_readonly("float32", &Capabilities::float32)
      .def_readonly("gram", &Capabilities::gram)
      .def("__reduce__", reduce_to("cost", "float32", "gram"));

  module.attr("DISK_BYTES_PER_SECOND") = tuning::disk_bytes_per_second;
  module.attr("SECONDS_PER_BATCH") = tuning::seconds_per_batch;
  module.attr("SECONDS_PER_SUMMED_VALUE") = tuning::seconds_per_summed_value;
  module.attr("CLUSTER_SECONDS_PER_PASS") = tuning::cluster_seconds_per_pass;
  module.attr("CLUSTER_SECONDS_PER_CHUNK") = tuning::cluster_seconds_per_chunk;
  module.attr("CLUSTER_BYTES_PER_SECOND") = tuning::cluster_bytes_per_second;
}

}  // namespace

void bind_statistics(py::module_& module) {
  bind_moments(module);
  bind_frames(module);
  bind_standardization(module);
  bind_capabilities(module);
}

}  // namespace hebbpca::bindings
