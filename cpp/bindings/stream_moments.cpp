#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "streaming/running_moments.hpp"

namespace hebbpca::bindings {
namespace {

using Values = const RowMajor<double>&;

void require_width(Index found, Index n) {
  if (found != n) throw py::value_error("the widths differ");
}

RunningMoments restore_running(const Moments& moments, Values mean_remainder, double doubly_faded,
                               const RowMajor<bool>& is_constant) {
  require_width(mean_remainder.size(), std::ssize(moments.mean));
  require_width(is_constant.size(), std::ssize(moments.mean));
  return {moments, vector_of(mean_remainder), doubly_faded,
          std::vector<bool>(is_constant.data(), is_constant.data() + is_constant.size())};
}

py::array_t<bool> constant_flags(const RunningMoments& self) {
  py::array_t<bool> flags(self.n_features());
  std::ranges::copy(self.is_constant, flags.mutable_data());
  return flags;
}

}  // namespace

void bind_stream_moments(py::module_& module) {
  using Self = const RunningMoments&;
  py::class_<RunningMoments>(module, "RunningMoments")
      .def(py::init(&restore_running))
      .def_static("of", &RunningMoments::of)
      .def_readonly("moments", &RunningMoments::moments)
      .def_readonly("doubly_faded", &RunningMoments::doubly_faded)
      .def_property_readonly("mean_remainder",
                             [](Self self) { return to_numpy(self.mean_remainder); })
      .def_property_readonly("is_constant", constant_flags)
      .def_property_readonly("degrees_of_freedom", &RunningMoments::degrees_of_freedom)
      .def("faded", &RunningMoments::faded)
      .def("merged",
           [](Self self, Self later, double rounding) {
             require_width(later.n_features(), self.n_features());
             return self.merged(later, rounding);
           })
      .def("diagonal",
           [](Self self, Values gain, bool is_centred) {
             require_width(gain.size(), self.n_features());
             return to_numpy(self.diagonal(vector_of(gain), is_centred));
           })
      .def("frame_for_batch",
           [](Self self, const Moments& batch, Values gain, bool is_centred, bool has_gaps) {
             require_width(std::ssize(batch.mean), self.n_features());
             require_width(gain.size(), self.n_features());
             BatchFrame framed =
                 frame_for_batch(batch, self, vector_of(gain), is_centred, has_gaps);
             return py::make_tuple(std::move(framed.frame), framed.trace);
           })
      .def("row_between",
           [](Self self, Self other, Values gain) {
             require_width(other.n_features(), self.n_features());
             require_width(gain.size(), self.n_features());
             return to_numpy(row_between(self, other, vector_of(gain)));
           })
      .def("__reduce__", [](const py::object& self) {
        return py::make_tuple(py::type::of(self),
                              py::make_tuple(self.attr("moments"), self.attr("mean_remainder"),
                                             self.attr("doubly_faded"), self.attr("is_constant")));
      });

  module.def("fade_weights", [](Values weights, double half_life) {
    const FadedWeights faded = fade_weights(vector_of(weights), half_life);
    return py::make_tuple(to_numpy(faded.weights), faded.doubly_faded);
  });

  module.def("rescaling", [](Values diagonal, Values from, Values to, double kept) {
    if (diagonal.size() == 0) throw py::value_error("there are no columns");
    require_width(from.size(), diagonal.size());
    require_width(to.size(), diagonal.size());
    const Rescaling found = rescaling(vector_of(diagonal), vector_of(from), vector_of(to), kept);
    return py::make_tuple(to_numpy(found.factors), found.growth);
  });

  // Whether each value is 0, or has a size within the limits, or is a gap where gaps are allowed.
  module.def("are_within", [](Values values, double smallest, double largest, bool takes_gaps) {
    return std::all_of(values.data(), values.data() + values.size(), [=](double x) {
      const double size = std::abs(x);
      return (size >= smallest && size <= largest) || x == 0 || (takes_gaps && std::isnan(x));
    });
  });
}

}  // namespace hebbpca::bindings
