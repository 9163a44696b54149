// All that Lanczos does with its long vectors. An operator supplies it, so the vectors can stay
// beside the data, on a device say, while only small matrices of coefficients reach the solver.
#pragma once

#include "linalg/blas.hpp"
#include "linalg/tall.hpp"
#include "operators/capabilities.hpp"

namespace hebbpca {

// Some adjacent columns of an n-row matrix. Like a view, its copies share the elements.
struct Block {
  std::shared_ptr<void> storage;  // the whole matrix, of a type that only its algebra knows
  Range columns;

  Index cols() const { return columns.count; }
  Block col_range(Index first, Index count) const {
    return {storage, {columns.first + first, count}};
  }
};

// W = VC + QB, where Q is orthonormal, and orthogonal to V.
struct Factors {
  Matrix<double> C, B;
};

class BlockAlgebra {
 public:
  virtual ~BlockAlgebra() = default;

  // Its elements are not set.
  virtual Block allocate(Index cols) = 0;
  virtual void upload(In<double> from, const Block& to) = 0;
  virtual Matrix<double> download(Block from) = 0;

  // The two may overlap, if `to` starts first.
  virtual void copy(const Block& from, const Block& to) = 0;

  // Independent entries, of mean 0.
  virtual void randomize(const Block& W, Random& random) = 0;

  // Zᵀ(ZW)
  virtual Block hebbian(const Block& W, Precision precision) = 0;

  // VᵀW
  virtual Matrix<double> inner_products(const Block& V, const Block& W) = 0;

  // W += αVC
  virtual void add_combinations(const Block& V, In<double> C, const Block& W, double alpha) = 0;

  // VC
  virtual Block combinations(const Block& V, In<double> C) = 0;

  // Overwrites the first columns of V with VC.
  virtual void recombine(const Block& V, In<double> C) = 0;

  // Makes W's columns orthonormal, in order, and orthogonal to the orthonormal V, which may have
  // no columns. A column that depends on the others is replaced by a random one.
  virtual void orthonormalize(const Block& W, const Block& V, Random& random) = 0;

  // Optional fast paths for a device, where each result needs a synchronization. Either may
  // decline.

  // Writes Q, which is as wide as W, and may be W. If it declines, nothing is written.
  virtual std::optional<Factors> factor(const Block& /*W*/, const Block& /*V*/,
                                        const Block& /*Q*/) {
    return {};
  }

  // Those of a small symmetric matrix, given by its lower triangle, with the largest first.
  virtual std::optional<Eigenpairs> eigenpairs(In<double>) { return {}; }
};

}  // namespace hebbpca
