// Chosen variants and people of .bed files, read a tile at a time. Unlike a mapping, that holds
// no more memory for a larger file, and a file that is cut meanwhile gives an error, not a crash.
#pragma once

#include <filesystem>

#include "rows/calls.hpp"

namespace hebbpca {

// The files hold the same people. Their variants are numbered on from one file to the next.
struct BedFiles {
  std::vector<std::filesystem::path> paths;
  std::vector<Index> ends;  // the number after each file's last variant
  Index n_people = 0;
};

class CallsInFiles : public Calls {
 public:
  CallsInFiles(BedFiles files, std::vector<Index> variants, std::span<const Index> people);

  In<std::uint8_t> packed(Range variants, Bytes& scratch) const override;
  double bytes_from_files() const override { return 1.0 * n_variants() * stored_row_bytes(); }

 private:
  // Bits of a stored row that hold chosen people, and that one word can carry.
  struct Piece {
    Index first_bit = 0, n_bits = 0;
  };

  Index stored_row_bytes() const { return ceil_div(files_.n_people, 4); }

  // Reads the whole stored rows of some chosen variants.
  void read(Range variants, std::uint8_t* rows) const;

  // Closes up the chosen people's calls. It reads and writes up to a word past each row.
  void choose_people(const std::uint8_t* stored_row, std::uint8_t* row) const;

  BedFiles files_;
  std::vector<Index> variants_;
  std::vector<Piece> pieces_;  // empty if everyone is chosen, in the stored order
};

// Writes the calls as a new .bed. False if that fails, as on a full disk.
bool write_bed(const Calls& calls, const std::filesystem::path& path, Workers& workers);

}  // namespace hebbpca
