// Genotypes, and their operators.
#include "operators/calls.hpp"

#include <pybind11/stl/filesystem.h>

#include "bindings/rows.hpp"
#include "operators/dosages_in_files.hpp"
#include "operators/missing_calls.hpp"
#include "rows/calls_in_files.hpp"
#include "rows/variant_reader.hpp"

namespace hebbpca::bindings {
namespace {

using ChosenIndices = const RowMajor<Index>&;
using PerVariant = const RowMajor<double>&;

std::vector<Index> indices_below(Index end, ChosenIndices chosen) {
  std::vector<Index> indices(chosen.data(), chosen.data() + chosen.size());
  if (indices.empty() || std::ranges::min(indices) < 0 || std::ranges::max(indices) >= end)
    throw py::value_error("a choice of variants or people is empty or out of range");
  return indices;
}

std::unique_ptr<LocalOperator> genotype_operator(const std::shared_ptr<Genotypes>& self,
                                                 PerVariant centre, PerVariant gain,
                                                 Workers& workers) {
  if (centre.size() != self->n_variants() || gain.size() != self->n_variants())
    throw py::value_error("expected a centre and a gain for each variant");
  VariantScales scales{vector_of(centre), vector_of(gain)};
  if (const auto calls = std::dynamic_pointer_cast<Calls>(self))
    return std::make_unique<CallsOperator>(calls, std::move(scales), workers);
  const auto rows = std::make_shared<StandardizedGenotypes>(self, std::move(scales));
  if (self->bytes_from_files() > 0) return std::make_unique<DosageFileOperator>(rows, workers);
  return std::make_unique<GenotypeOperator>(rows, workers);
}

py::array_t<VariantSums> variant_sums(const Genotypes& self, const RowMajor<bool>& is_founder,
                                      Workers& workers) {
  if (is_founder.size() != self.n_people()) throw py::value_error("expected a flag a person");
  const std::span flags(is_founder.data(), is_founder.size());
  return to_numpy(without_gil([&] { return self.sums(flags, workers); }));
}

std::shared_ptr<Calls> open_files(std::vector<std::filesystem::path> paths, std::vector<Index> ends,
                                  Index n_people, ChosenIndices variants, ChosenIndices people) {
  if (paths.empty() || paths.size() != ends.size() || !std::ranges::is_sorted(ends))
    throw py::value_error("expected an ascending end for each file");
  const Index n_variants = ends.back();
  return std::make_shared<CallsInFiles>(BedFiles{std::move(paths), std::move(ends), n_people},
                                        indices_below(n_variants, variants),
                                        indices_below(n_people, people));
}

// read(start, stop) returns those variants' rows. The binding keeps it alive.
template <class Kind, class T>
std::shared_ptr<Kind> from_reader(py::handle read, Index n_variants, Index n_people,
                                  double bytes_per_variant) {
  if (n_variants < 1 || n_people < 1) throw py::value_error("expected variants and people");
  const auto read_rows = [=](Range variants, const typename VariantReader<T>::Receiver& receive) {
    const py::gil_scoped_acquire held;
    const RowMajor<T> array(read(variants.first, variants.end()));
    const In<T> rows = view_of(array, variants.count, n_people);
    without_gil([&] { receive(rows); });
  };
  return std::make_shared<Kind>(
      VariantReader<T>{read_rows, n_variants, n_people, bytes_per_variant * n_variants});
}

template <class Kind>
std::shared_ptr<Kind> copy_of_variants(const Kind& self, ChosenIndices variants, Workers& workers) {
  const std::vector<Index> indices = indices_below(self.n_variants(), variants);
  if (std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end())
    throw py::value_error("expected ascending variants");
  return without_gil([&] { return self.in_memory(indices, workers); });
}

using PerPerson = py::array_t<double, py::array::c_style>;

void add_missing(const Calls& self, PerVariant V, PerPerson lost, Workers& workers) {
  const In<double> weights = view_of(V, self.n_variants());
  if (weights.cols() == 0) throw py::value_error("expected a component");
  view_of(lost, self.n_people(), triangle_size(weights.cols()));
  const View<double> sums = writable_view_of(lost);
  without_gil([&] { add_missing_calls(self, weights, sums, workers); });
}

py::array_t<double> solve_people(const RowMajor<double>& gram, const PerPerson& lost,
                                 PerPerson scores, Workers& workers) {
  const View<double> S = writable_view_of(scores);
  const In<double> G = view_of(gram, S.cols(), S.cols());
  const In<double> sums = view_of(lost, S.rows(), triangle_size(S.cols()));
  return to_numpy(without_gil([&] { return solve_for_each_person(G, sums, S, workers); }));
}

}  // namespace

void bind_calls(const py::module_& module) {
  PYBIND11_NUMPY_DTYPE(VariantSums, count, sum, squares, founder_count, founder_sum, misfits,
                       fractions);

  py::class_<Genotypes, std::shared_ptr<Genotypes>>(module, "Genotypes")
      .def_property_readonly("passes", &Genotypes::passes)
      .def_property_readonly("bytes_from_files", &Genotypes::bytes_from_files)
      .def_property_readonly("element_bytes",
                             [](const Genotypes& self) { return self.layout.element_bytes; })
      .def("sums", variant_sums)
      .def("operator", genotype_operator, py::keep_alive<0, 1>());

  py::class_<Calls, Genotypes, std::shared_ptr<Calls>>(module, "Calls")
      .def(py::init(&open_files))
      .def("in_memory", copy_of_variants<Calls>)
      .def("write_bed",
           [](const Calls& self, const std::filesystem::path& path, Workers& workers) {
             return without_gil([&] { return write_bed(self, path, workers); });
           })
      .def("add_missing", add_missing, py::arg(), py::arg().noconvert(), py::arg());

  py::class_<Dosages, Genotypes, std::shared_ptr<Dosages>>(module, "Dosages")
      .def(py::init([](const py::array& X, ChosenIndices variants,
                       ChosenIndices people) -> std::shared_ptr<Dosages> {
             const StoredArray array = stored_array(X);
             return std::make_shared<DosageArray>(array, indices_below(array.rows, variants),
                                                  indices_below(array.cols, people));
           }),
           py::arg().noconvert(), py::arg(), py::arg(), py::keep_alive<1, 2>())
      .def("in_memory", copy_of_variants<Dosages>)
      .def("as_calls", [](const Dosages& self, Workers& workers) -> std::shared_ptr<Calls> {
        return without_gil([&] { return self.as_calls(workers); });
      });

  py::class_<CallsFromReader, Calls, std::shared_ptr<CallsFromReader>>(module, "CallsFromReader")
      .def(py::init(&from_reader<CallsFromReader, std::int8_t>), py::keep_alive<1, 2>());
  py::class_<DosagesFromReader, Dosages, std::shared_ptr<DosagesFromReader>>(module,
                                                                             "DosagesFromReader")
      .def(py::init(&from_reader<DosagesFromReader, float>), py::keep_alive<1, 2>());

  py::module_(module).def("solve_for_each_person", solve_people, py::arg(), py::arg().noconvert(),
                          py::arg().noconvert(), py::arg());
}

}  // namespace hebbpca::bindings
