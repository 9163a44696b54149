#include "operators/missing_calls.hpp"

#include <cmath>
#include <numeric>

namespace hebbpca {
namespace {

// It is added to the diagonal: far above the rounding of VᵀV − lost, and far below one call's vvᵀ.
constexpr double ridge = 1e-10;

// One person's (VᵀV − lost + ridge·I) = LLᵀ. A call of LAPACK would cost more than these few steps.
class Factor {
 public:
  explicit Factor(In<double> gram) : gram_(gram), k_(gram.rows()), L_(triangle_size(k_)) {}

  // Returns the smallest pivot.
  double make(const double* lost) {
    double smallest = 1;
    for (Index i = 0; i < k_; ++i)
      for (Index j = 0; j <= i; ++j) {
        const double entry = gram_(i, j) - lost[triangle_size(i) + j];
        const double rest = entry - std::inner_product(row(i), row(i) + j, row(j), 0.0);
        if (j < i) {
          row(i)[j] = rest * row(j)[j];
        } else {
          row(i)[i] = 1 / std::sqrt(std::max(rest, 0.0) + ridge);
          smallest = std::min(smallest, std::max(rest, 0.0));
        }
      }
    return smallest;
  }

  // x ← (LLᵀ)⁻¹x
  void solve(double* x) {
    for (Index i = 0; i < k_; ++i)
      x[i] = (x[i] - std::inner_product(x, x + i, row(i), 0.0)) * row(i)[i];
    for (Index i = k_ - 1; i >= 0; --i) {
      x[i] *= row(i)[i];
      for (Index j = 0; j < i; ++j) x[j] -= row(i)[j] * x[i];
    }
  }

 private:
  double* row(Index i) { return L_.data() + triangle_size(i); }

  In<double> gram_;
  Index k_;
  Vector L_;  // with the reciprocals on its diagonal
};

// The lower triangle of vvᵀ for each row v of V.
void write_triangles(In<double> V, View<double> triangles) {
  for (Index row = 0; row < V.rows(); ++row) {
    const double* const v = V.row(row);
    for (Index i = 0; i < V.cols(); ++i)
      std::transform(v, v + i + 1, triangles.row(row) + triangle_size(i),
                     [factor = v[i]](double x) { return factor * x; });
  }
}

}  // namespace

void add_missing_calls(const Calls& calls, In<double> V, View<double> lost, Workers& workers) {
  Bytes scratch;
  const In<std::uint8_t> bytes = calls.packed({0, calls.n_variants()}, scratch);
  // The longer a person's list, the fewer visits to their sums; but its triangles must be in cache.
  const Index width = round_up(lost.cols(), triangle_block);
  const Index tile =
      std::min<Index>(V.rows(), std::clamp<Index>(l2_cache_bytes() / 16 / width, 16, 4096));
  const auto add = with_active_isa([](auto isa) { return &MissingCallKernels<isa.value>::add; });

  // Threads share out the people, so that each sum has one owner.
  const int n_parts = workers.parts_for(4.0 * calls.n_variants() * calls.n_people(),
                                        ceil_div(calls.n_people(), people_per_line));
  workers.run(n_parts, [&](int part) {
    const Range share = share_of(calls.n_people(), part, n_parts, people_per_line);
    auto lists = Matrix<std::uint16_t>::uninitialized(people_per_line, tile);
    Matrix<double> products(width, tile);
    for (Index first = 0; first < V.rows(); first += tile) {
      const Index count = std::min(tile, V.rows() - first);
      write_triangles(V.row_range(first, count), products.t());
      for (Index person = share.first; person < share.end(); person += people_per_line) {
        checkpoint();
        const Index n_people = std::min(people_per_line, share.end() - person);
        add(bytes.row_range(first, count).col_range(person / 4, ceil_div(n_people, 4)),
            products.t(), lists.t(), lost.row_range(person, n_people));
      }
    }
  });
}

Vector solve_for_each_person(In<double> gram, In<double> lost, View<double> scores,
                             Workers& workers) {
  const Index k = gram.rows();
  Vector pivots(scores.rows());
  workers.split(scores.rows(), (k + 100.0) * k * k * scores.rows(), [&](Range people) {
    Factor factor(gram);
    Vector correction(k);
    for (Index person = people.first; person < people.end(); ++person) {
      checkpoint();
      pivots[person] = factor.make(lost.row(person));
      double* const s = scores.row(person);
      factor.solve(s);
      // The ridge leaves a residual of ridge·s, which one step of iterative refinement removes.
      for (Index i = 0; i < k; ++i) correction[i] = ridge * s[i];
      factor.solve(correction.data());
      for (Index i = 0; i < k; ++i) s[i] += correction[i];
    }
  });
  return pivots;
}

}  // namespace hebbpca
