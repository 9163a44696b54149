// What the core asks the system about memory.
#pragma once

#include <cstdlib>
#include <memory>

#include "platform/sizes.hpp"

namespace hebbpca {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
using Memory = std::unique_ptr<void, Free>;

// Fills `memory`, and returns a place in it that is aligned to a cache line. Throws std::bad_alloc.
void* allocate(Memory& memory, Index rows, Index cols, std::size_t element_size);

// Whether the system would hand out this much more address space now.
bool can_map(std::size_t bytes);

// The size of one core's second-level cache.
double l2_cache_bytes();

}  // namespace hebbpca
