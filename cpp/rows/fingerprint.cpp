#include "rows/fingerprint.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cstring>

namespace hebbpca {
namespace {

using Word = std::uint64_t;
using Lanes = std::array<Word, 8>;  // chains enough to hide a multiplication's latency

// It is one-to-one in each argument. The odd factor is 2⁶⁴ over the golden ratio.
Word mixed(Word hash, Word word) { return std::rotl((hash ^ word) * 0x9e3779b97f4a7c15U, 29); }

Word hash_of_page(std::span<const std::byte> bytes, Word place) {
  Lanes hashes{}, words{};
  std::size_t at = 0;
  for (; at + sizeof words <= bytes.size(); at += sizeof words)
    for (std::size_t lane = 0; lane < hashes.size(); ++lane) {
      Word word = 0;
      std::memcpy(&word, &bytes[at + lane * sizeof word], sizeof word);
      hashes[lane] = mixed(hashes[lane], word);
    }
  std::memcpy(words.data(), bytes.data() + at, bytes.size() - at);

  Word hash = mixed(mixed(0, place), bytes.size());
  for (std::size_t lane = 0; lane < hashes.size(); ++lane)
    hash = mixed(mixed(hash, hashes[lane]), words[lane]);
  return hash;
}

}  // namespace

Word fingerprint(std::span<const std::byte> bytes, Workers& workers) {
  constexpr Index page_bytes = 1 << 16;
  const Index size = std::ssize(bytes);
  std::atomic<Word> sum = 0;
  workers.split(ceil_div(size, page_bytes), 0.5 * size, [&](Range pages) {
    for (Index page = pages.first; page < pages.end(); ++page) {
      checkpoint();
      const Index first = page * page_bytes;
      sum += hash_of_page(bytes.subspan(first, std::min(page_bytes, size - first)), page);
    }
  });
  return sum;
}

}  // namespace hebbpca
