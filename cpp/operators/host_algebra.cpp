// The block algebra of vectors in this process's memory.
#include "operators/interfaces.hpp"

namespace hebbpca {
namespace {

class HostAlgebra : public BlockAlgebra {
 public:
  HostAlgebra(Operator& data, Workers& workers) : data_(data), workers_(workers) {}

  Block allocate(Index cols) override {
    return block_of(Matrix<double>::uninitialized(data_.n_features(), cols));
  }
  void upload(In<double> from, const Block& to) override { hebbpca::copy(from, view(to)); }
  Matrix<double> download(Block from) override {
    const bool is_last_use = from.storage.use_count() == 1 && from.cols() == whole(from).cols();
    return is_last_use ? std::move(whole(from)) : Matrix<double>(view(from));
  }
  void copy(const Block& from, const Block& to) override {
    copy_rows(workers_, view(from), view(to));
  }
  void randomize(const Block& W, Random& random) override { hebbpca::randomize(view(W), random); }

  Block hebbian(const Block& W, Precision precision) override {
    return block_of(data_.hebbian(view(W), precision));
  }
  Matrix<double> inner_products(const Block& V, const Block& W) override {
    return hebbpca::inner_products(workers_, view(V), view(W));
  }
  void add_combinations(const Block& V, In<double> C, const Block& W, double alpha) override {
    hebbpca::add_combinations(workers_, view(V), C, view(W), alpha);
  }
  Block combinations(const Block& V, In<double> C) override {
    return block_of(hebbpca::combinations(workers_, view(V), C));
  }
  void recombine(const Block& V, In<double> C) override {
    hebbpca::recombine(workers_, view(V), C);
  }
  void orthonormalize(const Block& W, const Block& V, Random& random) override {
    hebbpca::orthonormalize(workers_, view(W), random, view(V));
  }

 private:
  static Block block_of(Matrix<double> matrix) {
    const Range all{0, matrix.cols()};
    return {std::make_shared<Matrix<double>>(std::move(matrix)), all};
  }

  static Matrix<double>& whole(const Block& block) {
    return *static_cast<Matrix<double>*>(block.storage.get());
  }

  static View<double> view(const Block& block) {
    return whole(block).col_range(block.columns.first, block.columns.count);
  }

  Operator& data_;
  Workers& workers_;
};

}  // namespace

std::unique_ptr<BlockAlgebra> host_algebra(Operator& data, Workers& workers) {
  return std::make_unique<HostAlgebra>(data, workers);
}

}  // namespace hebbpca
