// Genotypes, and their operators.
#include "operators/calls.hpp"

#include <pybind11/stl/filesystem.h>

#include "bindings/rows.hpp"
#include "rows/calls_in_files.hpp"
#include "rows/dosages.hpp"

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
  return std::make_unique<GenotypeOperator>(
      std::make_shared<StandardizedGenotypes>(self, std::move(scales)), workers);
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

}  // namespace

void bind_calls(const py::module_& module) {
  PYBIND11_NUMPY_DTYPE(VariantSums, count, sum, squares, founder_count, founder_sum, misfits,
                       fractions);

  py::class_<Genotypes, std::shared_ptr<Genotypes>>(module, "Genotypes")
      .def_property_readonly("passes", &Genotypes::passes)
      .def_property_readonly("bytes_from_files", &Genotypes::bytes_from_files)
      .def("sums", variant_sums)
      .def("operator", genotype_operator, py::keep_alive<0, 1>());

  py::class_<Calls, Genotypes, std::shared_ptr<Calls>>(module, "Calls")
      .def(py::init(&open_files))
      .def("in_memory", [](const Calls& self, Workers& workers) -> std::shared_ptr<Calls> {
        return without_gil([&] { return copy_to_memory(self, workers); });
      });

  py::class_<Dosages, Genotypes, std::shared_ptr<Dosages>>(module, "Dosages")
      .def(py::init([](const py::array& X, ChosenIndices variants, ChosenIndices people) {
             const StoredArray array = stored_array(X);
             return std::make_shared<Dosages>(array, indices_below(array.rows, variants),
                                              indices_below(array.cols, people));
           }),
           py::arg().noconvert(), py::arg(), py::arg(), py::keep_alive<1, 2>())
      .def("as_calls", [](const Dosages& self, Workers& workers) -> std::shared_ptr<Calls> {
        return without_gil([&] { return self.as_calls(workers); });
      });
}

}  // namespace hebbpca::bindings
