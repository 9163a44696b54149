// The forward and backward passes (Rumelhart, Hinton and Williams 1986), on a tile of rows.
#pragma once

#include <vector>

#include "network/network.hpp"
#include "network/rows.hpp"

namespace hebbpca::network {

// It starts as zeros, and has room for `capacity` rows.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix(const Network<T>& network, Index capacity, Index width);
  View<T> first(Index n_rows) { return {memory_.data(), n_rows, width_, memory_.rows(), 1}; }

 private:
  Matrix<T> memory_;
  Index width_;
};

// One thread's workspace. It reads the parameters as they are at each call.
template <class T>
class Propagation {
 public:
  Propagation(const Network<T>& network, const T* parameters, const Rows<T>& inputs,
              Index capacity);

  // The last layer's outputs for at most `capacity` rows.
  View<T> forward(RowList rows);

  // Where the caller writes ∂loss/∂outputs, between `forward` and `backward`.
  View<T> output_deltas() { return signals_.back().deltas.first(n_rows_); }

  // Adds the gradient of the rows last sent forward.
  void backward(T* gradient);

 private:
  struct LayerSignals {
    PaddedMatrix<T> outputs, deltas, distances;
  };

  View<T> inputs_of(Index l);

  // The instruction set is chosen once for all the layers, since a small one takes nanoseconds.
  template <Isa isa>
  void forward_layers();
  template <Isa isa>
  void forward_sparse(View<T> Z);
  template <Isa isa>
  void backward_layers(T* gradient);
  template <Isa isa>
  void backward_sparse(In<T> D, T* gradient);
  template <Isa isa>
  void backward_dot(Index l, In<T> D, T* gradient);
  template <Isa isa>
  void backward_distance(Index l, View<T> D, T* gradient);

  const Network<T>& network_;
  const T* parameters_;
  const Rows<T>& inputs_;
  bool reads_sparse_;
  Index n_rows_ = 0;
  PaddedMatrix<T> dense_rows_, first_layer_row_;
  std::vector<SparseRow<T>> sparse_rows_;
  std::vector<LayerSignals> signals_;
};

}  // namespace hebbpca::network
