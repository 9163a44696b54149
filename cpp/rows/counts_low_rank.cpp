#include "rows/counts_low_rank.hpp"

#include <cmath>
#include <numeric>

#include "rows/counts_kernels.hpp"

namespace hebbpca {
namespace {

// Calls visit(i, row i of E, row i of L) for this part's rows.
template <class Visit>
void for_each_row(const CsrMatrix& E, const CsrMatrix& L, int part, int n_parts, Visit visit) {
  for_each_block_of(L, E.share_of_rows(part, n_parts), 0, [&](const CsrBlock& of_l) {
    L.check_columns(of_l.rows);
    for_each_block_of(E, of_l.rows, 0, [&](const CsrBlock& of_e) {
      E.check_columns(of_e.rows);
      for (Index i = of_e.rows.first; i < of_e.rows.end(); ++i)
        visit(i, line_of(of_e, i - of_e.rows.first), line_of(of_l, i - of_l.rows.first));
    });
  });
}

// Clips a row at a time, without computing most entries of LR. Hölder's inequality bounds them:
// |(LR)ᵢⱼ| ≤ ‖row i of L‖₁ · ‖column j of R‖∞.
class Clipper {
 public:
  Clipper(In<double> R, Bounds bounds)
      : R_(R), lowest_(bounds.lowest), highest_(bounds.highest), by_risk_(R.cols()) {
    for (Index j = 0; j < R.cols(); ++j) {
      double size = 0;
      for (Index k = 0; k < R.rows(); ++k) size = std::max(size, std::abs(R(k, j)));
      const double room = std::min(-lowest_[j], highest_[j]);
      sizes_.push_back(size);
      safe_norms_.push_back(room >= 0 ? (size > 0 ? room / size : HUGE_VAL) : -1);
    }
    std::iota(by_risk_.begin(), by_risk_.end(), 0);
    std::ranges::stable_sort(by_risk_, {}, [this](Index j) { return safe_norms_[j]; });
  }

  // Changes the row's `values`, and appends a line of its new entries to `gained`. `last_row` has
  // the last row that had an entry in each column.
  template <class T>
  void clip(Index row, CsrLine e, T* values, CsrLine l, Index* last_row, Lines& gained) const {
    double norm = 0;
    for (Index k = 0; k < l.count; ++k) norm += std::abs(l.values[k]);
    for (Index k = 0; k < e.count; ++k) {
      const Index j = e.indices[k];
      const double x = e.values[k], reach = norm * sizes_[j];
      if (x - reach < lowest_[j] || x + reach > highest_[j])
        values[k] = static_cast<T>(clipped(x, l, j));
      last_row[j] = row;
    }
    gained.lengths.push_back(0);
    for (const std::int32_t j : by_risk_) {
      if (norm <= safe_norms_[j]) break;
      if (const double entry = last_row[j] == row ? 0 : clipped(0, l, j); entry != 0) {
        ++gained.lengths.back();
        gained.indices.push_back(j);
        gained.values.push_back(entry);
      }
    }
  }

 private:
  // The entry that takes the place of x in column j.
  double clipped(double x, CsrLine l, Index j) const {
    double product = 0;
    for (Index k = 0; k < l.count; ++k) product += l.values[k] * R_(l.indices[k], j);
    return std::min(std::max(x, lowest_[j] - product), highest_[j] - product);
  }

  View<const double> R_;
  std::span<const double> lowest_, highest_;
  Vector sizes_;       // ‖column j of R‖∞
  Vector safe_norms_;  // of a row of L, up to which a zero of E in the column is not clipped
  std::vector<std::int32_t> by_risk_;  // the columns, in the order of their safe norms
};

}  // namespace

// L's columns are taken in groups. A group's sums for one column of E share a cache line.
Matrix<double> cross_products(const CsrMatrix& E, const CsrMatrix& L, Workers& workers) {
  const Index n_groups = ceil_div(L.cols, factors_at_once), group_size = factors_at_once * E.cols;
  const Index size = n_groups * group_size;
  const int n_parts = workers.threads_for(64.0 * E.nonzeros(), 1 + E.nonzeros() / size);
  const Matrix<double> by_group = workers.reduce_arrays(n_parts, size, [&](int part) {
    Matrix<double> sums(group_size, n_groups);
    for_each_row(E, L, part, n_parts, [&](Index, CsrLine e, CsrLine l) {
      for (Index k = 0; k < l.count;) {
        const Index group = l.indices[k] / factors_at_once;
        double factors[factors_at_once] = {};
        for (; k < l.count && l.indices[k] / factors_at_once == group; ++k)
          factors[l.indices[k] % factors_at_once] += l.values[k];
        with_active_isa(
            [&](auto isa) { CountKernels<isa.value>::add_products(e, factors, sums.col(group)); });
      }
    });
    return sums;
  });
  auto products = Matrix<double>::uninitialized(E.cols, L.cols);
  for (Index k = 0; k < L.cols; ++k)
    for (Index j = 0; j < E.cols; ++j)
      products(j, k) = by_group(j * factors_at_once + k % factors_at_once, k / factors_at_once);
  return products;
}

template <class T>
std::vector<Lines> clip_sum(const CsrMatrix& E, T* values, const CsrMatrix& L, In<double> R,
                            Bounds bounds, Workers& workers) {
  const Clipper clipper(R, bounds);
  const int n_parts = workers.parts_for(64.0 * (E.nonzeros() + L.nonzeros()), E.rows);
  std::vector<Lines> parts(n_parts);
  workers.run(n_parts, [&](int part) {
    Lines gained;
    std::vector<Index> last_row(E.cols, -1);
    for_each_row(E, L, part, n_parts, [&](Index row, CsrLine e, CsrLine l) {
      clipper.clip(row, e, values + E.starts[row], l, last_row.data(), gained);
    });
    parts[part] = std::move(gained);
  });
  return parts;
}

template std::vector<Lines> clip_sum(const CsrMatrix&, float*, const CsrMatrix&, In<double>, Bounds,
                                     Workers&);
template std::vector<Lines> clip_sum(const CsrMatrix&, double*, const CsrMatrix&, In<double>,
                                     Bounds, Workers&);

}  // namespace hebbpca
