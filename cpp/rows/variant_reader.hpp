// Genotypes that another library decodes, as pgenlib does a .pgen, a few whole variants at a time.
#pragma once

#include <functional>

#include "rows/dosages.hpp"

namespace hebbpca {

template <class T>
struct VariantReader {
  // It receives a contiguous row for each variant, in which −9 marks a missing value.
  using Receiver = std::function<void(In<T>)>;

  std::function<void(Range variants, const Receiver&)> read;  // several threads call at once
  Index n_variants = 0, n_people = 0;
  double stored_bytes = 0;
};

class CallsFromReader : public Calls {
 public:
  explicit CallsFromReader(VariantReader<std::int8_t> reader)
      : Calls(reader.n_variants, reader.n_people), reader_(std::move(reader)) {}

  In<std::uint8_t> packed(Range variants, Bytes& scratch) const override;
  double bytes_from_files() const override { return reader_.stored_bytes; }

 private:
  VariantReader<std::int8_t> reader_;
};

class DosagesFromReader : public Dosages {
 public:
  explicit DosagesFromReader(VariantReader<float> reader)
      : Dosages({.rows = reader.n_variants, .cols = reader.n_people, .element_bytes = 4}),
        reader_(std::move(reader)) {}

  double bytes_from_files() const override { return reader_.stored_bytes; }

 private:
  void decode(Range variants, Range people, View<double> G) const override;

  VariantReader<float> reader_;
};

}  // namespace hebbpca
