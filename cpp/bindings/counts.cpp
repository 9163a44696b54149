// Single-cell counts over NumPy's memory.
#include "rows/counts.hpp"

#include "bindings/rows.hpp"

namespace hebbpca::bindings {
namespace {

template <class T>
std::span<const T> one_for_each(Index count, const RowMajor<T>& array) {
  if (array.size() != count) throw py::value_error("an array has the wrong length");
  return {array.data(), static_cast<std::size_t>(count)};
}

// One member of all the parts, end to end.
template <class T, class Member>
py::array joined_parts(const Choice& choice, Member ChosenEntries::* member) {
  Index size = 0;
  for (const ChosenEntries& part : choice.parts) size += std::ssize(part.*member);
  py::array_t<T> whole(size);
  T* next = whole.mutable_data();
  for (const ChosenEntries& part : choice.parts) next = std::ranges::copy(part.*member, next).out;
  return whole;
}

template <class T>
void normalize_in_place(const py::array& starts, py::array_t<T, py::array::c_style>& values,
                        const RowMajor<double>& divisors, bool takes_log, Workers& workers) {
  require_aligned(values);
  CsrMatrix cells = csr_matrix(starts.size() - 1, 0, starts, starts, values);
  cells.columns = {.size = values.size()};  // they are not read
  const std::span<const double> each = one_for_each(cells.rows, divisors);
  without_gil([&, data = values.mutable_data()] {
    normalize_counts(cells, data, each, takes_log, workers);
  });
}

}  // namespace

void bind_counts(py::module_& module) {
  py::class_<CountLines>(module, "CountLines")
      .def(py::init([](Index lines, Index length, const py::array& starts, const py::array& indices,
                       const py::array& values, bool by_gene) {
             if (lines < 0 || length < 1) throw py::value_error("lines cannot be empty");
             return CountLines(csr_matrix(lines, length, starts, indices, values), by_gene);
           }),
           py::arg(), py::arg(), py::arg().noconvert(), py::arg().noconvert(),
           py::arg().noconvert(), py::arg(), py::keep_alive<1, 4>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 6>())
      .def("choose",
           [](const CountLines& self, const RowMajor<std::int32_t>& places, bool as_float32,
              Workers& workers) {
             const std::span<const std::int32_t> each = one_for_each(self.n_genes(), places);
             const Choice choice = without_gil([&] { return self.choose(each, workers); });
             return py::make_tuple(to_numpy(choice.totals), choice.has_negative,
                                   joined_parts<Index>(choice, &ChosenEntries::lengths),
                                   joined_parts<std::int32_t>(choice, &ChosenEntries::indices),
                                   as_float32
                                       ? joined_parts<float>(choice, &ChosenEntries::values)
                                       : joined_parts<double>(choice, &ChosenEntries::values));
           })
      .def("sum_genes", [](const CountLines& self, const RowMajor<double>& divisors,
                           double log_of_base, Workers& workers) {
        const std::span<const double> each = one_for_each(self.n_cells(), divisors);
        return to_numpy(without_gil([&] { return self.sum_genes(each, log_of_base, workers); }));
      });

  module.def("normalize_counts", normalize_in_place<float>, py::arg(), py::arg().noconvert(),
             py::arg(), py::arg(), py::arg());
  module.def("normalize_counts", normalize_in_place<double>, py::arg(), py::arg().noconvert(),
             py::arg(), py::arg(), py::arg());
}

}  // namespace hebbpca::bindings
