// Fetching memory ahead, a little at a time, so that reading overlaps with arithmetic.
#pragma once

#include <algorithm>
#include <cstddef>

#include "platform/sizes.hpp"

namespace hebbpca {

// Memory that the caller needs next.
struct Upcoming {
  // To fetch from a null address would search the page tables each time.
  static constexpr std::byte nothing{};
  const std::byte* first = &nothing;
  Index bytes = 0;
  Index n_runs = 1, run_stride = 0;  // it may be several runs of that many bytes, this far apart

  Upcoming share(Index which, Index n_shares) const {
    return {first + which * (bytes / n_shares), bytes / n_shares};
  }
};

// Walks through one run of memory, at most a cache line at a time. It may go past the end, since a
// fetch never faults.
class Prefetcher {
 public:
  Prefetcher(Upcoming run, Index n_fetches)
      : next_(run.first), stride_(std::min(ceil_div(run.bytes, n_fetches), cache_line)) {}

  [[gnu::always_inline]] void fetch() {
    __builtin_prefetch(next_, 0, 2);
    next_ += stride_;
  }

  Prefetcher moved_to(const std::byte* first) const {
    Prefetcher moved = *this;
    moved.next_ = first;
    return moved;
  }

 private:
  const std::byte* next_;
  Index stride_;
};

}  // namespace hebbpca
