// hebbpca._core.network. Python owns every array; each call does one pass over the rows.
#include <pybind11/stl.h>

#include <variant>

#include "bindings/arrays.hpp"
#include "network/engine.hpp"

namespace hebbpca::bindings {
namespace {

using namespace network;
using Layers = std::vector<Layer>;
using namespace pybind11::literals;

// Functions are overloaded on the type of these arrays, which are never converted.
template <class T>
using Exact = py::array_t<T, py::array::c_style>;

template <class T>
using Indices = py::array_t<T, py::array::c_style | aligned>;

template <class T, int flags>
std::span<const T> span_of(const py::array_t<T, flags>& array) {
  require_aligned(array);
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Rows of either type, with the arrays that they look at.
struct HeldRows {
  std::variant<Rows<float>, Rows<double>> rows;
  py::tuple arrays;
};

struct HeldExamples {
  HeldRows inputs, targets;
  std::optional<py::array> weights;
  Exact<Index> rows;

  template <class T>
  Examples<T> as() const {
    std::optional<std::span<const T>> typed_weights;
    if (weights) {
      if (!py::isinstance<Exact<T>>(*weights)) throw py::type_error("weights of another type");
      typed_weights = span_of(Exact<T>(*weights));
    }
    return {std::get<Rows<T>>(inputs.rows), std::get<Rows<T>>(targets.rows), typed_weights,
            span_of(rows)};
  }
};

template <class T>
Network<T> network_for(const Layers& layers, std::initializer_list<Exact<T>> flat_arrays) {
  Network<T> network(layers);
  for (const Exact<T>& flat : flat_arrays)
    if (flat.size() != network.size()) throw py::value_error("parameters of another network");
  return network;
}

template <class T>
py::array_t<T> flattened(Matrix<T> column) {
  return to_numpy(std::move(column)).reshape({-1});
}

template <class T>
py::array zero_parameters(const Layers& layers) {
  return flattened(Matrix<T>(Network<T>(layers).size(), 1));
}

template <class T>
void bind_held_rows(py::module_& module, py::class_<HeldRows>& rows) {
  rows.def(py::init([](const Exact<T>& dense) {
             return HeldRows{Rows<T>(view_of(dense)), py::make_tuple(dense)};
           }),
           "dense"_a.noconvert());
  rows.def(py::init([](const Exact<T>& values, const Indices<std::int32_t>& columns,
                       const Indices<Index>& starts, Index n_cols,
                       const std::optional<Exact<T>>& background) {
             std::optional<In<T>> row;
             if (background)
               row = In<T>::row_major(span_of(*background).data(), 1, background->size());
             const CsrRows<T> csr(span_of(values), span_of(columns), span_of(starts), n_cols, row);
             return HeldRows{Rows<T>(csr), py::make_tuple(values, columns, starts, background)};
           }),
           "values"_a.noconvert(), "columns"_a, "starts"_a, "n_cols"_a,
           "background"_a.noconvert() = py::none());
  module.def(
      "departures",
      [](const Exact<T>& dense, const Exact<T>& background, Workers& workers) {
        const In<T> X = view_of(dense);
        if (background.size() != X.cols()) throw py::value_error("a background of another width");
        auto csr = without_gil([&] { return departures<T>(X, background.data(), workers); });
        return py::make_tuple(flattened(std::move(csr.values)), flattened(std::move(csr.columns)),
                              flattened(std::move(csr.starts)));
      },
      "dense"_a.noconvert(), "background"_a.noconvert(), "n_threads"_a);
}

template <class T>
void bind_passes(py::module_& module) {
  module.def(
      "blocks",
      [](const Layers& layers, Exact<T> flat) {
        const Network<T> network = network_for<T>(layers, {flat});
        py::list blocks;
        for (Index l = 0; l < network.depth(); ++l) {
          const View<T> W = network.weights(flat.mutable_data(), l);
          constexpr Index size = sizeof(T);
          blocks.append(py::array_t<T>({W.rows() + 1, W.cols()}, {W.row_stride() * size, size},
                                       W.data(), flat));
        }
        return blocks;
      },
      "layers"_a, "flat"_a.noconvert());
  module.def(
      "predict",
      [](const Layers& layers, const Exact<T>& parameters, const HeldRows& held, Workers& workers) {
        const Network<T> network = network_for<T>(layers, {parameters});
        const Rows<T>& inputs = std::get<Rows<T>>(held.rows);
        Exact<T> outputs({inputs.n_rows(), network.n_outputs()});
        const View<T> view = writable_view_of(outputs);
        without_gil([&] { predict(network, parameters.data(), inputs, view, workers); });
        return outputs;
      },
      "layers"_a, "parameters"_a.noconvert(), "inputs"_a, "n_threads"_a);
  module.def(
      "evaluate",
      [](const Layers& layers, const Exact<T>& parameters, const HeldExamples& held,
         const Loss& loss, Workers& workers) {
        const Network<T> network = network_for<T>(layers, {parameters});
        const Examples<T> examples = held.as<T>();
        return without_gil(
            [&] { return evaluate(network, parameters.data(), examples, loss, workers); });
      },
      "layers"_a, "parameters"_a.noconvert(), "examples"_a, "loss"_a, "n_threads"_a);
  module.def(
      "train_epoch",
      [](const Layers& layers, Exact<T> parameters, Exact<T> velocity, Exact<T> square,
         const HeldExamples& held, const Loss& loss, Optimizer& optimizer, Index batch_size,
         std::optional<std::uint64_t> seed, Workers& workers) {
        const Network<T> network = network_for<T>(layers, {parameters, velocity, square});
        const TrainingState<T> state{parameters.mutable_data(), velocity.mutable_data(),
                                     square.mutable_data()};
        const Examples<T> examples = held.as<T>();
        return without_gil([&] {
          return train_epoch(network, state, examples, loss, optimizer, batch_size, seed, workers);
        });
      },
      "layers"_a, "parameters"_a.noconvert(), "velocity"_a.noconvert(), "square"_a.noconvert(),
      "examples"_a, "loss"_a, "optimizer"_a, "batch_size"_a, "seed"_a, "n_threads"_a);
}

}  // namespace

void bind_network(py::module_ module) {
  py::enum_<Activation>(module, "Activation")
      .value("identity", Activation::identity)
      .value("logistic", Activation::logistic)
      .value("tanh", Activation::tanh)
      .value("relu", Activation::relu)
      .value("sign", Activation::sign);
  py::enum_<Unit>(module, "Unit").value("dot", Unit::dot).value("distance", Unit::distance);
  py::enum_<LossKind>(module, "LossKind")
      .value("squared", LossKind::squared)
      .value("quantile", LossKind::quantile)
      .value("logistic", LossKind::logistic)
      .value("softmax", LossKind::softmax);
  py::enum_<Method>(module, "Method")
      .value("momentum", Method::momentum)
      .value("nesterov", Method::nesterov)
      .value("adam", Method::adam);

  py::class_<Layer>(module, "Layer")
      .def(py::init<Index, Index, Activation, Unit, bool>(), "n_inputs"_a, "n_units"_a,
           "activation"_a, "unit"_a, "learns_bias"_a);
  py::class_<Loss>(module, "Loss")
      .def(py::init<LossKind, double>(), "kind"_a, "quantile"_a = 0.5)
      .def_readonly("kind", &Loss::kind)
      .def_readonly("quantile", &Loss::quantile);
  py::class_<Optimizer>(module, "Optimizer")
      .def(py::init<Method, double, double, double, double, double>(), "method"_a,
           "learning_rate"_a, "momentum"_a, "beta_2"_a = 0, "epsilon"_a = 0, "alpha"_a = 0)
      .def_readwrite("learning_rate", &Optimizer::learning_rate)
      .def_readwrite("alpha", &Optimizer::alpha)
      .def_readwrite("n_steps", &Optimizer::n_steps);
  py::class_<Misfit>(module, "Misfit")
      .def_readonly("loss", &Misfit::loss)
      .def_readonly("error", &Misfit::error);

  py::class_<HeldRows> rows(module, "Rows");
  bind_held_rows<float>(module, rows);
  bind_held_rows<double>(module, rows);
  py::class_<HeldExamples>(module, "Examples")
      .def(py::init<HeldRows, HeldRows, std::optional<py::array>, Exact<Index>>(), "inputs"_a,
           "targets"_a, "weights"_a, "rows"_a);
  module.def(
      "zeros",
      [](const Layers& layers, const py::dtype& dtype) {
        return dtype.itemsize() == sizeof(float) ? zero_parameters<float>(layers)
                                                 : zero_parameters<double>(layers);
      },
      "layers"_a, "dtype"_a);
  bind_passes<float>(module);
  bind_passes<double>(module);
}

}  // namespace hebbpca::bindings
