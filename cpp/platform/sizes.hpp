// Counts, and stretches of them.
#pragma once

#include <cstddef>

namespace hebbpca {

using Index = std::ptrdiff_t;

constexpr Index cache_line = 64;  // in bytes

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

struct Range {
  Index first = 0, count = 0;
  Index end() const { return first + count; }
};

}  // namespace hebbpca
