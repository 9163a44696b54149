#include "rows/variant_reader.hpp"

#include <limits>

namespace hebbpca {
namespace {

// Calls body(a variant's place in the range, its row) for each of the variants.
template <class T, class Body>
void for_each_row(const VariantReader<T>& reader, Range variants, Body body) {
  // The rows of one request stay in cache, and are worth the cost of a call into Python.
  constexpr Index request_bytes = 1 << 20;
  const Index at_once = std::max<Index>(1, request_bytes / (reader.n_people * Index{sizeof(T)}));
  for (Index first = 0; first < variants.count; first += at_once)
    reader.read({variants.first + first, std::min(at_once, variants.count - first)},
                [&](In<T> rows) {
                  for (Index i = 0; i < rows.rows(); ++i) body(first + i, rows.row(i));
                });
}

}  // namespace

In<std::uint8_t> CallsFromReader::packed(Range variants, Bytes& scratch) const {
  scratch.resize(variants.count * row_bytes() + slack_bytes);
  const auto calls = View<std::uint8_t>::row_major(scratch.data(), variants.count, row_bytes());
  const auto pack = with_active_isa([](auto isa) { return &CallKernels<isa.value>::pack; });
  for_each_row(reader_, variants,
               [&](Index i, const std::int8_t* copies) { pack(copies, n_people(), calls.row(i)); });
  return calls;
}

void DosagesFromReader::decode(Range variants, Range people, View<double> G) const {
  constexpr float missing = std::numeric_limits<float>::quiet_NaN();
  for_each_row(reader_, variants, [&](Index i, const float* dosages) {
    std::transform(dosages + people.first, dosages + people.end(), G.row(i),
                   [](float g) { return g == -9 ? missing : g; });
  });
}

}  // namespace hebbpca
