#include "rows/calls_in_files.hpp"

#include <cstring>
#include <fstream>
#include <string_view>

namespace hebbpca {
namespace {

constexpr std::string_view bed_header = "\x6c\x1b\x01";
constexpr Index header_bytes = bed_header.size();

// Python reads a message as UTF-8, and on Windows path.string() is in the user's code page.
std::string in_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace

CallsInFiles::CallsInFiles(BedFiles files, std::vector<Index> variants,
                           std::span<const Index> people)
    : Calls(std::ssize(variants), std::ssize(people)),
      files_(std::move(files)),
      variants_(std::move(variants)) {
  constexpr Index most_bits = 56;  // a word, less the offset within a byte
  bool is_everyone = n_people() == files_.n_people;
  for (Index i = 0; i < n_people(); ++i) {
    is_everyone = is_everyone && people[i] == i;
    if (i > 0 && people[i] == people[i - 1] + 1 && pieces_.back().n_bits < most_bits)
      pieces_.back().n_bits += 2;
    else
      pieces_.push_back({2 * people[i], 2});
  }
  if (is_everyone) pieces_.clear();
}

In<std::uint8_t> CallsInFiles::packed(Range variants, Bytes& scratch) const {
  scratch.resize(variants.count * row_bytes() + slack_bytes);
  const auto rows = View<std::uint8_t>::row_major(scratch.data(), variants.count, row_bytes());
  if (pieces_.empty()) {
    read(variants, rows.data());
    return rows;
  }
  const Index at_once = std::clamp<Index>(l2_cache_bytes() / stored_row_bytes(), 1, variants.count);
  Bytes stored(at_once * stored_row_bytes() + slack_bytes);
  for (Index first = 0; first < variants.count; first += at_once) {
    const Index count = std::min(at_once, variants.count - first);
    read({variants.first + first, count}, stored.data());
    for (Index i = 0; i < count; ++i)
      choose_people(stored.data() + i * stored_row_bytes(), rows.row(first + i));
  }
  return rows;
}

void CallsInFiles::read(Range variants, std::uint8_t* rows) const {
  std::ifstream stream;
  Index open_file = -1;
  for (Index i = variants.first; i < variants.end();) {
    // One read takes a run of variants that follow each other in one file.
    const Index first = variants_[i];
    const Index file = std::ranges::upper_bound(files_.ends, first) - files_.ends.begin();
    const Index longest = std::min(variants.end() - i, files_.ends[file] - first);
    Index count = 1;
    while (count < longest && variants_[i + count] == first + count) ++count;

    if (file != open_file) stream = std::ifstream(files_.paths[file], std::ios::binary);
    open_file = file;
    const Index place = first - (file > 0 ? files_.ends[file - 1] : 0);
    stream.seekg(header_bytes + place * stored_row_bytes());
    if (!stream.read(reinterpret_cast<char*>(rows), count * stored_row_bytes()))
      throw std::invalid_argument(in_utf8(files_.paths[file]) +
                                  " can no longer be read whole. Was it cut or removed?");
    rows += count * stored_row_bytes();
    i += count;
  }
}

void CallsInFiles::choose_people(const std::uint8_t* stored_row, std::uint8_t* row) const {
  std::uint64_t waiting = 0;  // the bits of the byte at `row` so far
  std::uint64_t n_waiting = 0;
  for (const Piece piece : pieces_) {
    const std::uint64_t first_bit = piece.first_bit;
    std::uint64_t word = 0;
    std::memcpy(&word, stored_row + first_bit / 8, sizeof word);
    const std::uint64_t mask = (std::uint64_t{1} << piece.n_bits) - 1;
    waiting |= (word >> first_bit % 8 & mask) << n_waiting;
    n_waiting += piece.n_bits;
    std::memcpy(row, &waiting, sizeof waiting);
    row += n_waiting / 8;
    waiting >>= n_waiting / 8 * 8;
    n_waiting %= 8;
  }
}

bool write_bed(const Calls& calls, const std::filesystem::path& path, Workers& workers) {
  std::atomic<bool> is_whole = (std::ofstream(path, std::ios::binary) << bed_header).flush().good();
  calls.for_each_tile(workers, [&](Range tile, In<std::uint8_t> bytes) {
    std::fstream stream(path, std::ios::binary | std::ios::in | std::ios::out);
    stream.seekp(header_bytes + tile.first * calls.row_bytes());
    stream.write(reinterpret_cast<const char*>(bytes.data()), tile.count * calls.row_bytes());
    stream.close();
    if (!stream) is_whole = false;
  });
  return is_whole;
}

}  // namespace hebbpca
