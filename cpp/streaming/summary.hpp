// What a stream remembers of the scatter S = ZᵀZ of its rows. Each streaming solver has its own
// kind of summary. A summary never changes: each operation returns a new one.
#pragma once

#include <memory>

#include "streaming/findings.hpp"

namespace hebbpca {

// What an operation on a summary needs besides its data.
struct StreamContext {
  Index count = 1;  // of components
  Index width = 1;  // the most columns that the summary has
  Vector diagonal;  // of the scatter, once the operation is done
  std::uint64_t seed = 0;
  mutable Workers workers;

  Index n_features() const { return std::ssize(diagonal); }
};

// Facts about a batch Z, which is centred so that the update is S += ZᵀZ.
struct Arrival {
  double trace = 0;
  bool is_float32 = false;  // whether the rows are, and products with them may be
  Index rows_before = 0;
};

class Summary {
 public:
  using Result = std::unique_ptr<Summary>;

  virtual ~Summary() = default;

  virtual Index n_features() const = 0;

  // With each column of Z times its factor, which multiplies the trace by `growth`.
  virtual Result rescaled(const Vector& factors, double growth,
                          const StreamContext& context) const = 0;

  // With the rows of a batch.
  virtual Result updated(Operator& batch, const Arrival& arrival,
                         const StreamContext& context) const = 0;

  // With the rows of another summary of the same kind, and one more row.
  virtual Result joined(const Summary& other, const Vector& row,
                        const StreamContext& context) const = 0;

  // Up to `count` rough leading eigenvectors, given earlier ones. It costs far less than a solve.
  virtual Matrix<double> follow(In<double> earlier, Index count,
                                const StreamContext& context) const = 0;

  // It reads the request's count, share, trace, diagonal, rank, memory and seed.
  virtual Findings findings(const Request& request, const StreamContext& context) const = 0;
};

}  // namespace hebbpca
