#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/workers.hpp"

namespace hebbpca {

// A hash that keeps up with memory, whatever the number of threads. It is for noticing that data
// changed by accident: a change in one 8-byte word always shows, and others all but always.
std::uint64_t fingerprint(std::span<const std::byte> bytes, Workers& workers);

}  // namespace hebbpca
