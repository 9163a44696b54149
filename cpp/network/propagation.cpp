#include "network/propagation.hpp"

#include <numeric>

namespace hebbpca::network {

template <class T>
PaddedMatrix<T>::PaddedMatrix(const Network<T>& network, Index capacity, Index width)
    : width_(width) {
  Index stride = network.padded(width);
  // Rows a large power of two apart would compete for the same few sets of the cache.
  if (stride * sizeof(T) % 512 == 0) stride += 64 / sizeof(T);
  memory_ = Matrix<T>(stride, capacity);
}

template <class T>
Propagation<T>::Propagation(const Network<T>& network, const T* parameters, const Rows<T>& inputs,
                            Index capacity)
    : network_(network),
      parameters_(parameters),
      inputs_(inputs),
      reads_sparse_(inputs.is_sparse() && network[0].unit == Unit::dot),
      dense_rows_(network, reads_sparse_ ? 0 : capacity, network.n_inputs()),
      first_layer_row_(network, 1, network[0].n_units),
      sparse_rows_(reads_sparse_ ? capacity : 0) {
  for (Index l = 0; l < network.depth(); ++l) {
    const Index width = network[l].n_units;
    const bool has_distances = network[l].unit == Unit::distance;
    signals_.push_back({.outputs = {network, capacity, width},
                        .deltas = {network, capacity, width},
                        .distances = {network, has_distances ? capacity : 0, width}});
  }
}

template <class T>
View<T> Propagation<T>::inputs_of(Index l) {
  return (l == 0 ? dense_rows_ : signals_[l - 1].outputs).first(n_rows_);
}

template <class T>
View<T> Propagation<T>::forward(RowList rows) {
  n_rows_ = std::ssize(rows);
  if (reads_sparse_)
    inputs_.csr().gather_entries(rows, sparse_rows_.data());
  else
    inputs_.gather(rows, inputs_of(0));
  with_active_isa([this](auto isa) { this->template forward_layers<isa.value>(); });
  return signals_.back().outputs.first(n_rows_);
}

template <class T>
template <Isa isa>
void Propagation<T>::forward_layers() {
  for (Index l = 0; l < network_.depth(); ++l) {
    const In<T> W = network_.weights(parameters_, l);
    const View<T> Z = signals_[l].outputs.first(n_rows_);
    if (l == 0 && reads_sparse_) {
      forward_sparse<isa>(Z);
    } else if (network_[l].unit == Unit::dot) {
      DenseLayerKernels<isa, T>::affine(inputs_of(l), W, network_.bias(parameters_, l, n_rows_), Z);
    } else {
      DenseLayerKernels<isa, T>::distances(inputs_of(l), W, Z);
      std::copy_n(Z.data(), n_rows_ * Z.row_stride(), signals_[l].distances.first(n_rows_).data());
    }
    ActivationKernels<isa, T>::apply(network_[l].activation, Z);
  }
}

// With a background m: Z = SW + (mW + b)
template <class T>
template <Isa isa>
void Propagation<T>::forward_sparse(View<T> Z) {
  const In<T> W = network_.weights(parameters_, 0);
  In<T> bias = network_.bias(parameters_, 0);
  if (const auto& m = inputs_.csr().background()) {
    DenseLayerKernels<isa, T>::affine(*m, W, bias, first_layer_row_.first(1));
    bias = first_layer_row_.first(1);
  }
  SparseLayerKernels<isa, T>::affine(sparse_rows_, W, bias.data(), Z);
}

template <class T>
void Propagation<T>::backward(T* gradient) {
  with_active_isa([&](auto isa) { this->template backward_layers<isa.value>(gradient); });
}

template <class T>
template <Isa isa>
void Propagation<T>::backward_layers(T* gradient) {
  for (Index l = network_.depth() - 1; l >= 0; --l) {
    const View<T> D = signals_[l].deltas.first(n_rows_);
    const In<T> outputs = signals_[l].outputs.first(n_rows_);
    ActivationKernels<isa, T>::scale_by_slope(network_[l].activation, outputs, D);
    if (l == 0 && reads_sparse_)
      backward_sparse<isa>(D, gradient);
    else if (network_[l].unit == Unit::dot)
      backward_dot<isa>(l, D, gradient);
    else
      backward_distance<isa>(l, D, gradient);
  }
}

// ∂W = SᵀD + mᵀ(1ᵀD), ∂b = 1ᵀD
template <class T>
template <Isa isa>
void Propagation<T>::backward_sparse(In<T> D, T* gradient) {
  const View<T> G = network_.weights(gradient, 0), sum = first_layer_row_.first(1);
  std::fill_n(sum.data(), sum.row_stride(), T{0});
  SparseLayerKernels<isa, T>::add_rows(D, sum.data());
  SparseLayerKernels<isa, T>::add_rows(sum, network_.bias(gradient, 0).data());
  SparseLayerKernels<isa, T>::add_transposed(sparse_rows_, D, G);
  if (const auto& m = inputs_.csr().background())
    DenseLayerKernels<isa, T>::affine(m->t(), sum, G, G);
}

// ∂W = SᵀD, ∂b = 1ᵀD, ∂S = DWᵀ
template <class T>
template <Isa isa>
void Propagation<T>::backward_dot(Index l, In<T> D, T* gradient) {
  const View<T> G = network_.weights(gradient, l);
  DenseLayerKernels<isa, T>::affine(inputs_of(l).t(), D, G, G);
  SparseLayerKernels<isa, T>::add_rows(D, network_.bias(gradient, l).data());
  if (l == 0) return;
  const In<T> W = network_.weights(parameters_, l);
  const View<T> below = signals_[l - 1].deltas.first(n_rows_);
  DenseLayerKernels<isa, T>::product(D, W.t(), below);
}

// With Q = −D/distance: ∂w_j = Σ_i Q_ij (s_i − w_j) and ∂s_i = Σ_j Q_ij (w_j − s_i). That is a dot
// layer's gradient less two corrections. On the tip of the cone, the slope is taken as 0.
template <class T>
template <Isa isa>
void Propagation<T>::backward_distance(Index l, View<T> D, T* gradient) {
  const In<T> distances = signals_[l].distances.first(n_rows_), S = inputs_of(l);
  const In<T> W = network_.weights(parameters_, l);
  for (Index i = 0; i < D.rows(); ++i)
    for (Index j = 0; j < D.cols(); ++j)
      D(i, j) = distances(i, j) > 0 ? -D(i, j) / distances(i, j) : 0;
  backward_dot<isa>(l, D, gradient);

  const View<T> G = network_.weights(gradient, l);
  T* column_sums = network_.bias(gradient, l).data();
  for (Index k = 0; k < W.rows(); ++k)
    for (Index j = 0; j < W.cols(); ++j) G.row(k)[j] -= column_sums[j] * W.row(k)[j];
  std::fill_n(column_sums, W.cols(), T{0});  // these units have no bias
  if (l == 0) return;
  const View<T> below = signals_[l - 1].deltas.first(n_rows_);
  for (Index i = 0; i < S.rows(); ++i) {
    const T row_sum = std::reduce(D.row(i), D.row(i) + D.cols());
    for (Index k = 0; k < S.cols(); ++k) below.row(i)[k] -= row_sum * S.row(i)[k];
  }
}

template class PaddedMatrix<float>;
template class PaddedMatrix<double>;
template class Propagation<float>;
template class Propagation<double>;

}  // namespace hebbpca::network
