// A few new rows join F by a truncated SVD of [F Zᵀ]. More rows join by the Nyström approximation
// of block_update.cpp. A column of X is a row of F and of W, and is called a feature here.
#include "streaming/factor.hpp"

#include <cmath>
#include <stdexcept>

#include "operators/local_operator.hpp"
#include "operators/tiled_gram.hpp"

namespace hebbpca {
namespace {

class HostSketch : public Sketch {
 public:
  HostSketch(Operator& batch, In<double> F, const StreamContext& context)
      : workers_(context.workers),
        batch_(batch),
        F_(F),
        large_(context.diagonal, context.width),
        random_(context.seed) {}

  Matrix<double> multiply(Index n_columns, Precision precision) override {
    const View<const double> directions = is_first_product_ ? F_ : Y_;
    const Index n = F_.rows(), n_known = directions.cols();
    auto W = Matrix<double>::uninitialized(n, n_columns + large_.count());
    Vector lengths(n_known);
    for_each_column(n_known, [&](Index j) {
      lengths[j] = std::sqrt(dot(directions.col(j), directions.col(j), n));
      const double* from = directions.col(j);
      const double factor = lengths[j] > 0 ? 1 / lengths[j] : 0;
      std::transform(from, from + n, W.col(j), [=](double x) { return factor * x; });
    });
    if (n_known < n_columns) {
      const View<double> random_columns = W.col_range(n_known, n_columns - n_known);
      randomize(random_columns, random_);
      orthonormalize(workers_, random_columns, random_, W.col_range(0, n_known));
    }
    set_coordinate_test_vectors(W.col_range(0, n_columns), W.col_range(n_columns, n_large()));

    // Y = Zᵀ(ZW) + F(FᵀW)
    Y_ = batch_.hebbian(W, precision);
    if (is_first_product_ && n_large() == 0)  // FᵀW is diagonal
      for_each_column(n_known, [&](Index j) {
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
  Index n_large() const override { return large_.count(); }
  void separate_large() override { triangularize_rows(Y_, large_.columns); }

  Matrix<double> take_factor() { return std::move(Y_); }

 private:
  template <class Body>
  void for_each_column(Index count, Body body) {
    workers_.split(count, 32.0 * count * F_.rows(), [&](Range columns) {
      for (Index j = columns.first; j < columns.end(); ++j) body(j);
    });
  }

  // Each large feature j gets the test vector αe_j, and is set to 0 in the other test vectors.
  // α keeps WᵀY well scaled.
  void set_coordinate_test_vectors(View<double> others, View<double> own) const {
    for (Index i = 0; i < n_large(); ++i) {
      const Index column = large_.columns[i];
      for (Index j = 0; j < others.cols(); ++j) others(column, j) = 0;
      std::fill_n(own.col(i), own.rows(), 0);
      own(column, i) = std::sqrt(large_.ordinary_size / large_.sizes[i]);
    }
  }

  Workers& workers_;
  Operator& batch_;
  View<const double> F_;
  LargeColumns large_;
  Random random_;
  Matrix<double> Y_;
  bool is_first_product_ = true;
};

// The F with orthogonal columns for which FFᵀ is the best approximation of BBᵀ of rank `width`.
Summary::Result truncated(Matrix<double> B, double discarded, const StreamContext& context) {
  Workers& workers = context.workers;
  if (B.cols() == 0) return std::make_unique<Factor>(std::move(B), discarded);
  const LargeColumns large(context.diagonal, context.width);
  triangularize_rows(B, large.columns);
  const auto in_place = [&](Range rows, Range cols, double* /*memory*/) {
    return B.row_range(rows.first, rows.count).col_range(cols.first, cols.count);
  };
  Matrix<double> gram = tiled_gram<double>(workers, B.rows(), B.cols(), in_place);
  const auto [U, kept] = leading_rotation(std::move(gram), context.width, large.count(), workers);
  return std::make_unique<Factor>(combinations(workers, B, U), discarded + kept.discarded);
}

// Whether to truncate [F Zᵀ] itself, which gives the best factor that there is. For a few rows
// that also costs less than the sketch's products. The limit is doubled for a first batch,
// since a random start needs more products.
bool prefers_direct_update(const LocalOperator& batch, In<double> F, const StreamContext& context) {
  const Index most = std::min((F.cols() == 0 ? 4 : 2) * context.width, F.rows() - F.cols());
  return batch.n_rows() <= most && LargeColumns(context.diagonal, context.width).count() == 0;
}

// A large feature that is collinear with larger ones, to within rounding error that could hide a
// variance of `value`.
std::optional<Index> collinear_feature(In<double> F, const LargeColumns& large, double value) {
  Matrix<double> rows(large.count(), F.cols());
  std::vector<Index> order(large.count());
  for (Index i = 0; i < large.count(); ++i) {
    copy(F.row_range(large.columns[i], 1), rows.row_range(i, 1));
    order[i] = i;
  }
  triangularize_rows(rows, order);
  for (Index i = 0; i < large.count(); ++i) {
    const double squared_pivot = i < F.cols() ? rows(i, i) * rows(i, i) : 0;
    const double error = zero_level(large.sizes[i]);
    if (error > harmful_rounding * std::max({squared_pivot, value, large.ordinary_size}))
      return large.columns[i];
  }
  return {};
}

// The diagonal of S − FFᵀ. A large feature's entry would be only rounding error, and is set to 0.
Vector lost_diagonal(In<double> F, Vector diagonal, const LargeColumns& large) {
  for (Index i = 0; i < F.cols(); ++i)
    for (Index j = 0; j < F.rows(); ++j) diagonal[j] -= F(j, i) * F(j, i);
  for (const Index j : large.columns) diagonal[j] = 0;
  return diagonal;
}

// Truncation errors add up only if they share a direction, and most are noise that does not. On
// power laws and on spikes in noise, a sum of them above this multiple of λk came with variances
// that were too low by a sixth or more.
constexpr double most_discarded_over_kth_value = 2;

}  // namespace

Summary::Result Factor::empty(const StreamContext& context) {
  return std::make_unique<Factor>(Matrix<double>(context.n_features(), 0), 0);
}

Summary::Result Factor::rescaled(const Vector& factors, double growth,
                                 const StreamContext& context) const {
  auto B = Matrix<double>::uninitialized(F.rows(), F.cols());
  for (Index j = 0; j < F.cols(); ++j)
    std::transform(factors.begin(), factors.end(), F.col(j), B.col(j), std::multiplies());
  const bool stays_orthogonal =
      factors[0] > 0 && std::ranges::count(factors, factors[0]) == F.rows();
  if (stays_orthogonal) return std::make_unique<Factor>(std::move(B), discarded * growth);
  return truncated(std::move(B), discarded * growth, context);
}

Summary::Result Factor::updated(Operator& batch, const Arrival& arrival,
                                const StreamContext& context) const {
  if (const auto* local = dynamic_cast<LocalOperator*>(&batch);
      local != nullptr && prefers_direct_update(*local, F, context)) {
    auto B = Matrix<double>::uninitialized(F.rows(), F.cols() + local->n_rows());
    copy(F, B.col_range(0, F.cols()));
    local->read(0, 0, B.col_range(F.cols(), local->n_rows()).t());
    return truncated(std::move(B), discarded, context);
  }
  if (F.cols() > context.width) throw std::invalid_argument("the factor is wider than its plan");
  HostSketch sketch(batch, F, context);
  const Truncation kept = update_factor(sketch, values(), arrival, context);
  return std::make_unique<Factor>(sketch.take_factor(), discarded + kept.discarded);
}

Summary::Result Factor::joined(const Summary& other, const Vector& row,
                               const StreamContext& context) const {
  const auto& theirs = dynamic_cast<const Factor&>(other);
  const auto as_column = View<const double>::row_major(row.data(), F.rows(), 1);
  return truncated(side_by_side(side_by_side(F, theirs.F), as_column), discarded + theirs.discarded,
                   context);
}

Matrix<double> Factor::follow(In<double> /*earlier*/, Index count,
                              const StreamContext& /*context*/) const {
  Matrix<double> V(F.col_range(0, std::min(count, F.cols())));
  normalize_columns(V);
  return V;
}

Findings Factor::findings(const Request& request, const StreamContext& context) const {
  const Vector &diagonal = request.diagonal, all_values = values();
  const LargeColumns large(diagonal, context.width);
  Vector ordinary = diagonal;
  for (const Index j : large.columns) ordinary[j] = 0;
  const double zero = zero_level(sum_of(ordinary));

  Findings found{.values = all_values, .vectors = Matrix<double>(F.rows(), request.count)};
  found.values.resize(request.count);
  const Index n_known = std::min(F.cols(), request.count);
  copy(F.col_range(0, n_known), found.vectors.col_range(0, n_known));
  found.trim(request, zero);
  normalize_columns(found.vectors);
  Random random(request.seed);
  orthonormalize(context.workers, found.vectors, random);

  // S − FFᵀ has no negative eigenvalue, so its trace bounds its largest, and that bounds how far
  // each eigenvalue of S is above FFᵀ's (Weyl).
  const Vector lost = lost_diagonal(F, diagonal, large);
  const Index reported = std::min(F.cols(), found.vectors.cols());
  const double spare = std::reduce(all_values.begin() + reported, all_values.end());
  found.shortfall = sum_of(lost) > zero ? sum_of(lost) : 0;
  found.set_unexplained(sum_of(lost) + spare, request, zero);

  const double first = found.values.front(), last = found.values.back();
  found.may_miss_components =
      discarded > std::min(first, most_discarded_over_kth_value * last) + zero;
  const double least_real_variance = 0x1p-52 * zero;  // about ε²·tr S
  for (Index j = 0; j < F.rows(); ++j)  // a feature that is mostly lost, and should have counted
    if (lost[j] > std::max(last, diagonal[j] / 2) && diagonal[j] > least_real_variance)
      found.may_miss_components = true;
  found.limiting_column = collinear_feature(F, large, last);
  if (!found.limiting_column) found.check_small_columns(ordinary, request, zero);
  return found;
}

Vector Factor::values() const {
  Vector squares(F.cols());
  for (Index j = 0; j < F.cols(); ++j) squares[j] = dot(F.col(j), F.col(j), F.rows());
  return squares;
}

}  // namespace hebbpca
