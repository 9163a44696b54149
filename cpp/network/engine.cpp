#include "network/engine.hpp"

#include <numeric>
#include <stdexcept>

#include "network/propagation.hpp"
#include "platform/barrier.hpp"
#include "platform/denormals.hpp"

namespace hebbpca::network {
namespace {

constexpr Index max_tile_rows = 128;

// Calls body(range) on near-equal tiles that cover `all`.
template <class Body>
void for_each_tile(Range all, Body body) {
  const Index size = ceil_div(all.count, std::max<Index>(ceil_div(all.count, max_tile_rows), 1));
  for (Index first = all.first; first < all.end(); first += size) {
    checkpoint();
    [[maybe_unused]] const FlushDenormals flushing;
    body(Range{first, std::min(size, all.end() - first)});
  }
}

template <class T>
double forward_flops_per_row(const Network<T>& network, const Rows<T>& inputs) {
  const double unread =
      network[0].unit == Unit::dot ? inputs.n_cols() - inputs.stored_per_row() : 0;
  return 2 * (network.size() - unread * network.padded(network[0].n_units));
}

template <class T>
void check_fit(const Network<T>& network, const Examples<T>& examples, const Loss& loss) {
  const Index n_rows = examples.inputs.n_rows();
  const auto outside = [n_rows](Index i) { return i < 0 || i >= n_rows; };
  if (examples.inputs.n_cols() != network.n_inputs() || examples.targets.n_rows() != n_rows ||
      examples.targets.n_cols() != loss.n_targets(network.n_outputs()) ||
      (examples.weights && std::ssize(*examples.weights) != n_rows) || examples.rows.empty() ||
      std::ranges::any_of(examples.rows, outside))
    throw std::invalid_argument("the examples do not fit the network");
}

// One thread's part in a pass over examples. No two share a cache line.
template <class T>
class alignas(64) Learner {
 public:
  Learner(const Network<T>& network, const T* parameters, const Examples<T>& examples,
          const Loss& loss, Index n_rows)
      : examples_(examples),
        loss_(loss),
        weights_(std::min(n_rows, max_tile_rows), T{1}),
        targets_(network, std::ssize(weights_), examples.targets.n_cols()),
        propagation_(network, parameters, examples.inputs, std::ssize(weights_)) {}

  // Adds these rows to the misfit.
  void score(RowList rows) {
    for_each_tile({0, std::ssize(rows)},
                  [&](Range tile) { forward(rows.subspan(tile.first, tile.count)); });
  }

  // Adds these rows to the misfit, and to the gradient.
  void learn(RowList rows, T* gradient) {
    for_each_tile({0, std::ssize(rows)}, [&](Range tile) {
      forward(rows.subspan(tile.first, tile.count));
      propagation_.backward(gradient);
    });
  }

  Misfit misfit() const { return misfit_; }

 private:
  void forward(RowList tile) {
    const View<T> Y = targets_.first(std::ssize(tile));
    examples_.targets.gather(tile, Y);
    if (const auto& all = examples_.weights)
      std::ranges::transform(tile, weights_.begin(), [&](Index row) { return (*all)[row]; });
    const View<T> Z = propagation_.forward(tile);
    misfit_ += measure(loss_, Z, Y, weights_.data(), propagation_.output_deltas());
  }

  const Examples<T>& examples_;
  const Loss& loss_;
  std::vector<T> weights_;
  PaddedMatrix<T> targets_;
  Propagation<T> propagation_;
  Misfit misfit_;
};

RowList share_of(RowList rows, int part, int n_parts) {
  const Range range = hebbpca::share_of(std::ssize(rows), part, n_parts);
  return rows.subspan(range.first, range.count);
}

Misfit mean_of(const std::vector<Misfit>& misfits, Index n_rows) {
  Misfit sum;
  for (const Misfit& misfit : misfits) sum += misfit;
  return {sum.loss / n_rows, sum.error / n_rows};
}

// Fisher and Yates's shuffle on SplitMix64. std::shuffle's order differs between libraries.
void shuffle(std::vector<Index>& rows, std::uint64_t state) {
  for (std::uint64_t left = rows.size(); left > 1; --left) {
    std::uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    std::swap(rows[left - 1], rows[(bits ^ (bits >> 31U)) % left]);
  }
}

}  // namespace

template <class T>
void predict(const Network<T>& network, const T* parameters, const Rows<T>& inputs, View<T> outputs,
             Workers& workers) {
  if (inputs.n_cols() != network.n_inputs())
    throw std::invalid_argument("the rows do not fit the network");
  workers.split(
      outputs.rows(), outputs.rows() * forward_flops_per_row(network, inputs), [&](Range own) {
        Propagation<T> propagation(network, parameters, inputs, std::min(own.count, max_tile_rows));
        for_each_tile(own, [&](Range tile) {
          Index rows[max_tile_rows];
          std::iota(rows, rows + tile.count, tile.first);
          copy(propagation.forward(RowList(rows, tile.count)),
               outputs.row_range(tile.first, tile.count));
        });
      });
}

template <class T>
Misfit evaluate(const Network<T>& network, const T* parameters, const Examples<T>& examples,
                const Loss& loss, Workers& workers) {
  check_fit(network, examples, loss);
  const Index n_rows = std::ssize(examples.rows);
  const int n_parts =
      workers.parts_for(n_rows * forward_flops_per_row(network, examples.inputs), n_rows);
  std::vector<Misfit> misfits(n_parts);
  workers.run(n_parts, [&](int part) {
    Learner<T> learner(network, parameters, examples, loss, n_rows);
    learner.score(share_of(examples.rows, part, n_parts));
    misfits[part] = learner.misfit();
  });
  return mean_of(misfits, n_rows);
}

template <class T>
Misfit train_epoch(const Network<T>& network, TrainingState<T> state, const Examples<T>& examples,
                   const Loss& loss, Optimizer& optimizer, Index batch_size,
                   std::optional<std::uint64_t> seed, Workers& workers) {
  check_fit(network, examples, loss);
  std::vector<Index> order(examples.rows.begin(), examples.rows.end());
  if (seed) shuffle(order, *seed);
  const Index n_rows = std::ssize(order), size = network.size();
  batch_size = std::clamp<Index>(batch_size, 1, n_rows);

  // Each part of a batch clears a gradient of its own, which must not cost more than its rows do.
  const double flops = 3 * batch_size * forward_flops_per_row(network, examples.inputs);
  const int n_parts = workers.threads_for(8 * flops, flops / (96 * size));
  const int n_ranges = std::max(n_parts, workers.threads_for(50.0 * size, size));
  auto gradients = Matrix<T>::uninitialized(round_up(size, 16), n_parts);
  std::vector<Learner<T>> learners;
  learners.reserve(n_parts);
  for (int part = 0; part < n_parts; ++part)
    learners.emplace_back(network, state.parameters, examples, loss, batch_size);

  std::vector<Misfit> misfits(n_ranges);
  Barrier barrier(n_ranges);
  workers.run(n_ranges, [&](int part) {
    const Range range = hebbpca::share_of(size, part, n_ranges, 16);
    Optimizer own = optimizer;
    double penalty = 0;
    for (Index first = 0; first < n_rows; first += batch_size, ++own.n_steps) {
      const RowList batch = RowList(order).subspan(first, std::min(batch_size, n_rows - first));
      if (part < n_parts) {
        std::fill_n(gradients.col(part), size, T{0});
        learners[part].learn(share_of(batch, part, n_parts), gradients.col(part));
      }
      barrier.wait();
      penalty += take_step(own, network, state, gradients, std::ssize(batch), range);
      barrier.wait();
    }
    misfits[part].loss = penalty;
  });
  optimizer.n_steps += ceil_div(n_rows, batch_size);
  for (int part = 0; part < n_parts; ++part) misfits[part] += learners[part].misfit();
  return mean_of(misfits, n_rows);
}

#define INSTANTIATE(T)                                                                      \
  template void predict(const Network<T>&, const T*, const Rows<T>&, View<T>, Workers&);    \
  template Misfit evaluate(const Network<T>&, const T*, const Examples<T>&, const Loss&,    \
                           Workers&);                                                       \
  template Misfit train_epoch(const Network<T>&, TrainingState<T>, const Examples<T>&,      \
                              const Loss&, Optimizer&, Index, std::optional<std::uint64_t>, \
                              Workers&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace hebbpca::network
