#include <pybind11/stl.h>

#include "bindings/python_operator.hpp"
#include "streaming/covariance.hpp"
#include "streaming/factor.hpp"
#include "streaming/neurons.hpp"
#include "streaming/signs.hpp"

namespace hebbpca::bindings {
namespace {

using Columns = const ColumnMajor<double>&;
using Values = const RowMajor<double>&;
using Context = const StreamContext&;

View<const double> square_of(Columns S) { return view_of(S, view_of(S).cols()); }

void require_sizes(bool do_sizes_agree) {
  if (!do_sizes_agree) throw py::value_error("the sizes disagree");
}

Vector one_for_each_column(Values values, Context context) {
  require_sizes(values.size() == context.n_features());
  return vector_of(values);
}

const Summary* checked(const Summary* summary, Context context) {
  require_sizes(summary->n_features() == context.n_features());
  return summary;
}

// A summary's matrix, as an array that keeps the summary alive.
py::array array_within(const py::object& summary, In<double> matrix) {
  return ColumnMajor<double>({matrix.rows(), matrix.cols()}, matrix.data(), summary);
}

// An adapter for `DeviceSketch` of _streaming/on_device.py. It is used with the GIL held.
class PythonSketch : public Sketch {
 public:
  explicit PythonSketch(py::object object) : object_(std::move(object)) {}

  Matrix<double> multiply(Index n_columns, Precision precision) override {
    width_ = n_columns;
    return returned_matrix(object_.attr("multiply")(n_columns, precision), width_, width_);
  }
  void recombine(In<double> C) override {
    width_ = C.cols();
    object_.attr("recombine")(array_copy(C));
  }
  Matrix<double> gram() override { return returned_matrix(object_.attr("gram")(), width_, width_); }

 private:
  py::object object_;
  Index width_ = 0;
};

void bind_arguments(py::module_& module) {
  py::class_<StreamContext>(module, "StreamContext")
      .def(py::init(
          [](Index count, Index width, Values diagonal, std::uint64_t seed, Workers& workers) {
            require_sizes(1 <= count && count <= width && width <= diagonal.size());
            return StreamContext{count, width, vector_of(diagonal), seed, workers};
          }))
      .def_readonly("seed", &StreamContext::seed)
      .def_property_readonly("has_large_columns", [](Context self) {
        return LargeColumns(self.diagonal, self.width).count() > 0;
      });
  py::class_<Arrival>(module, "Arrival").def(py::init<double, bool, Index>());
}

void bind_summary(py::module_& module) {
  using Self = const Summary&;
  py::class_<Summary>(module, "Summary")
      .def("rescaled",
           [](Self self, Values factors, double growth, Context context) {
             const Vector each = one_for_each_column(factors, context);
             return without_gil(
                 [&] { return checked(&self, context)->rescaled(each, growth, context); });
           })
      .def("updated",
           [](Self self, const py::object& batch, const Arrival& arrival, Context context) {
             require_sizes(batch.attr("n_features").cast<Index>() == context.n_features());
             return with_operator(batch, context.workers, [&](Operator& rows) {
               return checked(&self, context)->updated(rows, arrival, context);
             });
           })
      .def("joined",
           [](Self self, Self other, Values row, Context context) {
             const Vector z = one_for_each_column(row, context);
             return without_gil([&] {
               return checked(&self, context)->joined(*checked(&other, context), z, context);
             });
           })
      .def("follow",
           [](Self self, Columns earlier, Index count, Context context) {
             require_sizes(1 <= count && count <= context.count);
             const View<const double> V = view_of(earlier, context.n_features());
             return to_numpy(
                 without_gil([&] { return checked(&self, context)->follow(V, count, context); }));
           })
      .def("findings",
           [](Self self, const Request& request, Context context) {
             require_sizes(request.count == context.count &&
                           request.diagonal.size() == context.diagonal.size());
             Findings found =
                 without_gil([&] { return checked(&self, context)->findings(request, context); });
             return py::make_tuple(to_numpy(found.values), to_numpy(std::move(found.vectors)),
                                   found.unexplained, found.shortfall, found.may_miss_components,
                                   found.limiting_column);
           })
      .def("on_host", [](const py::object& self) { return self; })
      .def("__reduce__", [](const py::object& self) {
        return py::make_tuple(py::type::of(self), self.attr("state"));
      });
}

// `state` is the arguments that would make the summary again.
template <class Kind, class Restore, class State>
auto bind_kind(py::module_& module, const char* name, Restore restore, State state) {
  return py::class_<Kind, Summary>(module, name)
      .def(py::init(restore))
      .def_static("empty",
                  [](Context context) { return without_gil([&] { return Kind::empty(context); }); })
      .def_property_readonly("state", [state](const py::object& self) {
        return state(self, self.cast<const Kind&>());
      });
}

void bind_kinds(py::module_& module) {
  bind_kind<Covariance>(
      module, "Covariance", [](Columns S) { return new Covariance(Matrix<double>(square_of(S))); },
      [](const py::object& owner, const Covariance& self) {
        return py::make_tuple(array_within(owner, self.S));
      });

  bind_kind<Factor>(
      module, "Factor",
      [](Columns F, double discarded) { return new Factor(Matrix<double>(view_of(F)), discarded); },
      [](const py::object& owner, const Factor& self) {
        return py::make_tuple(array_within(owner, self.F), self.discarded);
      })
      .def_property_readonly("values", [](const Factor& self) { return to_numpy(self.values()); });

  bind_kind<Neurons>(
      module, "Neurons",
      [](Columns W, Values energies, Values scatters) {
        const View<const double> weights = view_of(W);
        require_sizes(weights.cols() > 0 && energies.size() == weights.cols() &&
                      scatters.size() == weights.cols());
        return new Neurons(Matrix<double>(weights), vector_of(energies), vector_of(scatters));
      },
      [](const py::object& owner, const Neurons& self) {
        return py::make_tuple(array_within(owner, self.W), to_numpy(self.energies),
                              to_numpy(self.scatters));
      });
}

// The steps that a summary on a device leaves to the host: see _streaming/on_device.py.
void bind_device_steps(py::module_& module) {
  module.def("follow_eigenvectors", [](const py::function& times_scatter, Columns earlier,
                                       Index count, Context context) {
    require_sizes(1 <= count && count <= context.count);
    const View<const double> V = view_of(earlier, context.n_features());
    const auto product = [&](In<double> W) {
      const py::gil_scoped_acquire held;
      return returned_matrix(times_scatter(array_copy(W)), W.rows(), W.cols());
    };
    return to_numpy(without_gil([&] { return follow_eigenvectors(product, V, count, context); }));
  });

  module.def("update_sketch",
             [](py::object object, Values values, const Arrival& arrival, Context context) {
               require_sizes(values.size() <= context.width);
               PythonSketch sketch(std::move(object));
               const Truncation kept = update_factor(sketch, vector_of(values), arrival, context);
               return py::make_tuple(to_numpy(kept.values), kept.discarded);
             });

  module.def("leading_rotation", [](Columns gram, Context context) {
    auto [U, kept] =
        leading_rotation(Matrix<double>(square_of(gram)), context.width, 0, context.workers);
    return py::make_tuple(to_numpy(std::move(U)), to_numpy(kept.values));
  });
}

void bind_vectors(py::module_& module) {
  module.def("orthonormalized", [](Columns vectors, std::uint64_t seed, Workers& workers) {
    Matrix<double> W(view_of(vectors));
    Random random(seed);
    without_gil([&] { orthonormalize(workers, W, random); });
    return to_numpy(std::move(W));
  });

  module.def("with_aligned_signs", [](Columns vectors, Columns earlier, Workers& workers) {
    Matrix<double> V(view_of(vectors));
    without_gil([&, cues = view_of(earlier, V.rows())] { align_signs(workers, cues, V); });
    return to_numpy(std::move(V));
  });
}

}  // namespace

void bind_streams(py::module_& module) {
  bind_arguments(module);
  bind_summary(module);
  bind_kinds(module);
  bind_device_steps(module);
  bind_vectors(module);
}

}  // namespace hebbpca::bindings
