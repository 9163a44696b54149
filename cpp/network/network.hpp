// A stack of layers, and where each keeps its weights in one flat array of parameters.
#pragma once

#include <stdexcept>
#include <utility>
#include <vector>

#include "network/kernels.hpp"

namespace hebbpca::network {

// Each layer has a padded matrix of weights, inputs × units, followed by a row of biases.
// Gradients and the optimiser's moments are laid out alike.
template <class T>
class Network {
 public:
  explicit Network(std::vector<Layer> layers) : layers_(std::move(layers)) {
    if (layers_.empty()) throw std::invalid_argument("a network needs a layer");
    Index width = layers_[0].n_inputs;
    for (const Layer& layer : layers_) {
      if (layer.n_inputs != width || layer.n_inputs < 1 || layer.n_units < 1)
        throw std::invalid_argument("the layers' widths do not fit together");
      width = layer.n_units;
      offsets_.push_back(offsets_.back() + (layer.n_inputs + 1) * padded(width));
    }
  }

  Index padded(Index width) const { return round_up(width, register_width_); }

  Index depth() const { return std::ssize(layers_); }
  const Layer& operator[](Index l) const { return layers_[l]; }
  Index n_inputs() const { return layers_.front().n_inputs; }
  Index n_outputs() const { return layers_.back().n_units; }

  Index size() const { return offsets_.back(); }
  Index weights_offset(Index l) const { return offsets_[l]; }
  Index bias_offset(Index l) const { return offsets_[l + 1] - padded(layers_[l].n_units); }

  template <class Element>
  View<Element> weights(Element* flat, Index l) const {
    const Layer& layer = layers_[l];
    return {flat + offsets_[l], layer.n_inputs, layer.n_units, padded(layer.n_units), 1};
  }

  // The biases, as `n_rows` equal rows.
  template <class Element>
  View<Element> bias(Element* flat, Index l, Index n_rows = 1) const {
    return {flat + bias_offset(l), n_rows, layers_[l].n_units, 0, 1};
  }

 private:
  Index register_width_ =
      with_active_isa([](auto isa) { return DenseLayerKernels<isa.value, T>::register_width(); });
  std::vector<Layer> layers_;
  std::vector<Index> offsets_ = {0};
};

}  // namespace hebbpca::network
