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
    const Index n = F_.rows(), known = directions.cols();
    auto W = Matrix<double>::uninitialized(n, n_columns + large_.count());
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
    give_large_their_own_columns(W.col_range(0, n_columns), W.col_range(n_columns, n_large()));

    // Y = Zᵀ(ZW) + F(FᵀW)
    Y_ = batch_.hebbian(W, precision);
    if (is_first_product_ && n_large() == 0)  // FᵀW is diagonal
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

  // Only one column of W has an entry for each large column of Z. That entry is so small that
  // WᵀY has an ordinary variance there.
  void give_large_their_own_columns(View<double> others, View<double> own) const {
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

// The factor with at most `width` orthogonal columns that is nearest to BBᵀ.
Summary::Result compressed(Matrix<double> B, double discarded, const StreamContext& context) {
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

// Whether to compress [F Zᵀ] itself, which gives the best factor that there is. For a few rows
// that also costs less than the sketch's products. A first batch would take the most products.
bool has_few_rows(const LocalOperator& batch, In<double> F, const StreamContext& context) {
  const Index most = std::min((F.cols() == 0 ? 4 : 2) * context.width, F.rows() - F.cols());
  return batch.n_rows() <= most && LargeColumns(context.diagonal, context.width).count() == 0;
}

// A large column that other columns repeat, to within rounding error that could hide a variance
// of `value`.
std::optional<Index> repeated_column(In<double> F, const LargeColumns& large, double value) {
  Matrix<double> rows(large.count(), F.cols());
  std::vector<Index> order(large.count());
  for (Index i = 0; i < large.count(); ++i) {
    copy(F.row_range(large.columns[i], 1), rows.row_range(i, 1));
    order[i] = i;
  }
  triangularize_rows(rows, order);
  for (Index i = 0; i < large.count(); ++i) {
    const double its_own = i < F.cols() ? rows(i, i) * rows(i, i) : 0;
    const double error = zero_level(large.sizes[i]);
    if (error > harmful_rounding * std::max({its_own, value, large.ordinary_size}))
      return large.columns[i];
  }
  return {};
}

// The diagonal of S − FFᵀ. A large column loses nothing, and its difference would be rounding.
Vector lost_diagonal(In<double> F, Vector diagonal, const LargeColumns& large) {
  for (Index i = 0; i < F.cols(); ++i)
    for (Index j = 0; j < F.rows(); ++j) diagonal[j] -= F(j, i) * F(j, i);
  for (const Index j : large.columns) diagonal[j] = 0;
  return diagonal;
}

// A direction that was discarded at every update can have gathered the sum of the discards. It
// seldom has, since most discards are noise that points a new way each time. On power laws and on
// spikes in noise, a sum past this multiple of λk came with variances too low by a sixth or more.
constexpr double most_discards_for_last = 2;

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
  return compressed(std::move(B), discarded * growth, context);
}

Summary::Result Factor::updated(Operator& batch, const Arrival& arrival,
                                const StreamContext& context) const {
  if (const auto* local = dynamic_cast<LocalOperator*>(&batch);
      local != nullptr && has_few_rows(*local, F, context)) {
    auto B = Matrix<double>::uninitialized(F.rows(), F.cols() + local->n_rows());
    copy(F, B.col_range(0, F.cols()));
    local->read(0, 0, B.col_range(F.cols(), local->n_rows()).t());
    return compressed(std::move(B), discarded, context);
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
  return compressed(side_by_side(side_by_side(F, theirs.F), as_column),
                    discarded + theirs.discarded, context);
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
  const Index known = std::min(F.cols(), request.count);
  copy(F.col_range(0, known), found.vectors.col_range(0, known));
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
  found.may_miss_components = discarded > std::min(first, most_discards_for_last * last) + zero;
  for (Index j = 0; j < F.rows(); ++j)  // a column that is mostly lost, and should have counted
    if (lost[j] > std::max(last, diagonal[j] / 2) && diagonal[j] > 0x1p-52 * zero)
      found.may_miss_components = true;
  found.limiting_column = repeated_column(F, large, last);
  if (!found.limiting_column) found.check_small_columns(ordinary, request, zero);
  return found;
}

Vector Factor::values() const {
  Vector squares(F.cols());
  for (Index j = 0; j < F.cols(); ++j) squares[j] = dot(F.col(j), F.col(j), F.rows());
  return squares;
}

}  // namespace hebbpca
