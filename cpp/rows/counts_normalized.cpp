// Normalization of the chosen genes' counts, in place.
#include <array>
#include <cmath>

#include "rows/counts.hpp"

namespace hebbpca {
namespace {

// Calls body(cell, its entries) for each cell.
template <class Body>
void for_each_cell(const CsrMatrix& cells, Workers& workers, Body body) {
  constexpr double flops_per_entry = 128;  // a logarithm or a square root
  const int n_parts = workers.parts_for(flops_per_entry * cells.nonzeros(), cells.rows);
  workers.run(n_parts, [&](int part) {
    const Range own = cells.share_of_rows(part, n_parts);
    for (Index cell = own.first; cell < own.end(); ++cell) {
      if (cell % 256 == 0) checkpoint();
      body(cell, Range{cells.starts[cell], cells.starts[cell + 1] - cells.starts[cell]});
    }
  });
}

}  // namespace

template <class T>
void normalize_counts(const CsrMatrix& cells, T* values, std::span<const double> divisors,
                      bool takes_log, Workers& workers) {
  cells.check_starts();
  for_each_cell(cells, workers, [&](Index cell, Range entries) {
    const auto normalized = [&](double x) {
      return static_cast<T>(takes_log ? std::log1p(x / divisors[cell]) : x / divisors[cell]);
    };
    // Most counts are small integers, so a cell needs few logarithms. 0 stands for "not yet".
    std::array<T, 32> known{};
    for (Index e = entries.first; e < entries.end(); ++e) {
      const T x = values[e];
      const int whole = x >= 0 && x < known.size() ? static_cast<int>(x) : 0;
      if (whole != x)
        values[e] = normalized(x);
      else
        values[e] = known[whole] != 0 ? known[whole] : (known[whole] = normalized(x));
    }
  });
}

template <class T>
void divide_by_deviations(const CsrMatrix& cells, T* values, std::span<const double> totals,
                          std::span<const double> shares, double theta, Workers& workers) {
  cells.check_structure();
  for_each_cell(cells, workers, [&, per_theta = 1 / theta](Index cell, Range entries) {
    for (Index e = entries.first; e < entries.end(); ++e) {
      const double mu = totals[cell] * shares[cells.columns[e]];
      values[e] = mu > 0 ? static_cast<T>(values[e] / std::sqrt(mu + mu * mu * per_theta)) : 0;
    }
  });
}

using Doubles = std::span<const double>;
template void normalize_counts(const CsrMatrix&, float*, Doubles, bool, Workers&);
template void normalize_counts(const CsrMatrix&, double*, Doubles, bool, Workers&);
template void divide_by_deviations(const CsrMatrix&, float*, Doubles, Doubles, double, Workers&);
template void divide_by_deviations(const CsrMatrix&, double*, Doubles, Doubles, double, Workers&);

}  // namespace hebbpca
