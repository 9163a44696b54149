// Single-cell counts over NumPy's memory.
#include "bindings/rows.hpp"
#include "rows/counts_low_rank.hpp"

namespace hebbpca::bindings {
namespace {

using RealArray = const RowMajor<double>&;
using IntegerArray = const RowMajor<std::int32_t>&;
template <class T>
using InPlace = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> one_for_each(Index count, const RowMajor<T>& array) {
  if (array.size() != count) throw py::value_error("an array has the wrong length");
  return {array.data(), static_cast<std::size_t>(count)};
}

// One member of all the parts, end to end.
template <class T, class Member>
py::array joined_parts(const std::vector<Lines>& parts, Member Lines::* member, Workers& workers) {
  std::vector<Index> starts{0};
  for (const Lines& part : parts) starts.push_back(starts.back() + std::ssize(part.*member));
  py::array_t<T> whole(starts.back());
  without_gil([&, to = whole.mutable_data()] {
    workers.run(static_cast<int>(parts.size()),
                [&](int part) { std::ranges::copy(parts[part].*member, to + starts[part]); });
  });
  return whole;
}

py::tuple arrays_of(const std::vector<Lines>& parts, bool as_float32, Workers& workers) {
  return py::make_tuple(joined_parts<Index>(parts, &Lines::lengths, workers),
                        joined_parts<std::int32_t>(parts, &Lines::indices, workers),
                        as_float32 ? joined_parts<float>(parts, &Lines::values, workers)
                                   : joined_parts<double>(parts, &Lines::values, workers));
}

Batches batches_of(const CountLines& lines, IntegerArray of_cell, Index count) {
  const Batches batches{one_for_each(lines.n_cells(), of_cell), count};
  if (std::ranges::any_of(batches.of_cell, [=](Index b) { return b < 0 || b >= count; }))
    throw py::value_error("a batch is out of range");
  return batches;
}

template <class Work>
py::tuple gene_sums(Work work) {
  GeneSums found = without_gil(work);
  return py::make_tuple(to_numpy(found.cell_totals), found.has_negative,
                        to_numpy(std::move(found.sums)));
}

// The rows of a matrix of cells that has L's number of them.
const CsrMatrix& rows_beside(const CountLines& E, const CountLines& L) {
  if (E.lines().rows != L.lines().rows) throw py::value_error("the rows differ in number");
  return E.lines();
}

template <class T>
T* values_in_place(const CountLines& cells, InPlace<T>& values) {
  require_aligned(values);
  if (values.size() < cells.lines().nonzeros()) throw py::value_error("too few values");
  return values.mutable_data();
}

template <class T>
void bind_changes_of_values(py::class_<CountLines>& lines) {
  lines.def(
      "normalize",
      [](const CountLines& self, InPlace<T>& values, RealArray divisors, bool takes_log,
         Workers& workers) {
        const auto each = one_for_each(self.lines().rows, divisors);
        without_gil([&, data = values_in_place(self, values)] {
          normalize_counts(self.lines(), data, each, takes_log, workers);
        });
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg());
  lines.def(
      "divide_by_deviations",
      [](const CountLines& self, InPlace<T>& values, RealArray totals, RealArray shares,
         double theta, Workers& workers) {
        const auto of_cells = one_for_each(self.lines().rows, totals);
        const auto of_genes = one_for_each(self.lines().cols, shares);
        without_gil([&, data = values_in_place(self, values)] {
          divide_by_deviations(self.lines(), data, of_cells, of_genes, theta, workers);
        });
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg());
  lines.def(
      "clip_sum",
      [](const CountLines& self, InPlace<T>& values, const CountLines& L,
         const ColumnMajor<double>& coefficients, RealArray lowest, RealArray highest,
         Workers& workers) {
        const CsrMatrix& E = rows_beside(self, L);
        const View<const double> R = view_of(coefficients, L.lines().cols, E.cols);
        const Bounds bounds{one_for_each(E.cols, lowest), one_for_each(E.cols, highest)};
        const std::vector<Lines> gained = without_gil([&, data = values_in_place(self, values)] {
          return clip_sum(E, data, L.lines(), R, bounds, workers);
        });
        return arrays_of(gained, false, workers);
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg());
}

void bind_gene_sums(py::class_<CountLines>& lines) {
  lines.def("sum_values", [](const CountLines& self, IntegerArray of_cell, Index count,
                             double log_of_base, Workers& workers) {
    const Batches batches = batches_of(self, of_cell, count);
    return gene_sums([&] { return self.sum_values(batches, log_of_base, workers); });
  });
  lines.def("sum_shares", [](const CountLines& self, IntegerArray of_cell, Index count,
                             RealArray totals, Workers& workers) {
    const Batches batches = batches_of(self, of_cell, count);
    const auto of_cells = one_for_each(self.n_cells(), totals);
    return gene_sums([&] { return self.sum_shares(batches, of_cells, workers); });
  });
  lines.def("sum_capped", [](const CountLines& self, IntegerArray of_cell, Index count,
                             RealArray ceilings, Workers& workers) {
    const Batches batches = batches_of(self, of_cell, count);
    const auto of_genes = one_for_each(count * self.n_genes(), ceilings);
    return gene_sums([&] { return self.sum_capped(batches, of_genes, workers); });
  });
  lines.def("sum_residuals",
            [](const CountLines& self, IntegerArray of_cell, Index count, RealArray totals,
               RealArray shares, double theta, double bound, Workers& workers) {
              const Batches batches = batches_of(self, of_cell, count);
              const auto of_cells = one_for_each(self.n_cells(), totals);
              const auto of_genes = one_for_each(count * self.n_genes(), shares);
              return gene_sums([&] {
                return self.sum_residuals(batches, of_cells, of_genes, theta, bound, workers);
              });
            });
}

}  // namespace

void bind_counts(py::module_& module) {
  py::class_<CountLines> lines(module, "CountLines");
  lines.def(py::init([](Index count, Index length, const py::array& starts,
                        const py::array& indices, const py::array& values, bool by_gene) {
              if (count < 0 || length < 1) throw py::value_error("lines cannot be empty");
              return CountLines(csr_matrix(count, length, starts, indices, values), by_gene);
            }),
            py::arg(), py::arg(), py::arg().noconvert(), py::arg().noconvert(),
            py::arg().noconvert(), py::arg(), py::keep_alive<1, 4>(), py::keep_alive<1, 5>(),
            py::keep_alive<1, 6>());
  lines.def("choose",
            [](const CountLines& self, IntegerArray places, bool as_float32, Workers& workers) {
              const auto each = one_for_each(self.n_genes(), places);
              const Choice choice = without_gil([&] { return self.choose(each, workers); });
              return py::make_tuple(to_numpy(choice.cell_totals), choice.has_negative,
                                    to_numpy(choice.gene_totals),
                                    arrays_of(choice.parts, as_float32, workers));
            });
  bind_gene_sums(lines);
  bind_changes_of_values<float>(lines);
  bind_changes_of_values<double>(lines);
  lines.def("cross_products", [](const CountLines& self, const CountLines& L, Workers& workers) {
    const CsrMatrix& E = rows_beside(self, L);
    return to_numpy(without_gil([&] { return cross_products(E, L.lines(), workers); }));
  });
}

}  // namespace hebbpca::bindings
