#include "streaming/host_factor.hpp"

#include <cmath>

namespace hebbpca {
namespace {

class HostSketch : public Sketch {
 public:
  HostSketch(Workers& workers, Operator& batch, In<double> F, GiantColumns giants, Random& random)
      : workers_(workers), batch_(batch), F_(F), giants_(std::move(giants)), random_(random) {}

  Matrix<double> multiply(Index n_columns, Precision precision) override {
    const View<const double> directions = is_first_product_ ? F_ : Y_;
    const Index n = F_.rows(), known = directions.cols();
    auto W = Matrix<double>::uninitialized(n, n_columns + giants_.count());
    Vector lengths(known);
    for_each_column(known, [&](Index j) {
      lengths[j] = std::sqrt(dot(directions.col(j), directions.col(j), n));
      const double* from = directions.col(j);
      const double factor = lengths[j] > 0 ? 1 / lengths[j] : 0;
      std::transform(from, from + n, W.col(j), [=](double x) { return factor * x; });
    });
    if (known < n_columns) {
      const View<double> fresh = W.col_range(known, n_columns - known);
      randomize(fresh, random_);
      orthonormalize(workers_, fresh, random_, W.col_range(0, known));
    }
    give_giants_their_own_columns(W.col_range(0, n_columns), W.col_range(n_columns, n_giants()));

    // Y = Zᵀ(ZW) + F(FᵀW)
    Y_ = batch_.hebbian(W, precision);
    if (is_first_product_ && n_giants() == 0)  // FᵀW is diagonal
      for_each_column(known, [&](Index j) {
        const double length = lengths[j], *f = F_.col(j);
        double* y = Y_.col(j);
        for (Index i = 0; i < n; ++i) y[i] += length * f[i];
      });
    else
      add_combinations(workers_, F_, inner_products(workers_, F_, W), Y_, 1);
    is_first_product_ = false;
    return inner_products(workers_, W, Y_);
  }

  void recombine(In<double> C) override { Y_ = combinations(workers_, Y_, C); }
  Matrix<double> gram() override { return inner_products(workers_, Y_, Y_); }
  Index n_giants() const override { return giants_.count(); }
  void separate_giants() override { hebbpca::separate_giants(Y_, giants_.columns); }

  Matrix<double> take_factor() { return std::move(Y_); }

 private:
  template <class Body>
  void for_each_column(Index count, Body body) {
    workers_.split(count, 32.0 * count * F_.rows(), [&](Range columns) {
      for (Index j = columns.first; j < columns.end(); ++j) body(j);
    });
  }

  // Each giant is seen by one column alone, which is so short that it sees an ordinary variance.
  void give_giants_their_own_columns(View<double> others, View<double> own) const {
    for (Index i = 0; i < n_giants(); ++i) {
      const Index giant = giants_.columns[i];
      for (Index j = 0; j < others.cols(); ++j) others(giant, j) = 0;
      std::fill_n(own.col(i), own.rows(), 0);
      own(giant, i) = std::sqrt(giants_.ordinary_size / giants_.sizes[i]);
    }
  }

  Workers& workers_;
  Operator& batch_;
  View<const double> F_;
  GiantColumns giants_;
  Random& random_;
  Matrix<double> Y_;
  bool is_first_product_ = true;
};

Factor compressed(Workers& workers, Matrix<double> B, const Vector& diagonal, Index width) {
  const GiantColumns giants(diagonal, width);
  separate_giants(B, giants.columns);
  const auto [U, kept] = leading_rotation(inner_products(workers, B, B), width, giants.count());
  return {combinations(workers, B, U), kept.discarded};
}

}  // namespace

Factor block_update(Workers& workers, Operator& batch, In<double> F, const Vector& diagonal,
                    const BlockRequest& request, Random& random) {
  HostSketch sketch(workers, batch, F, GiantColumns(diagonal, request.width), random);
  const Truncation kept = update_factor(sketch, factor_values(F), request);
  return {sketch.take_factor(), kept.discarded};
}

Factor compress_factor(Workers& workers, In<double> B, const Vector& diagonal, Index width) {
  return compressed(workers, Matrix<double>(B), diagonal, width);
}

Matrix<double> rescale_factor(Workers& workers, In<double> F, const Vector& factors,
                              const Vector& diagonal, Index width) {
  auto B = Matrix<double>::uninitialized(F.rows(), F.cols());
  for (Index j = 0; j < F.cols(); ++j)
    std::transform(factors.begin(), factors.end(), F.col(j), B.col(j), std::multiplies());
  const bool stays_orthogonal =
      factors[0] > 0 && std::ranges::count(factors, factors[0]) == F.rows();
  return stays_orthogonal ? std::move(B) : compressed(workers, std::move(B), diagonal, width).F;
}

Vector factor_values(In<double> F) {
  Vector values(F.cols());
  for (Index j = 0; j < F.cols(); ++j) values[j] = dot(F.col(j), F.col(j), F.rows());
  return values;
}

}  // namespace hebbpca
