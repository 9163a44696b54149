#include "linalg/blas_lease.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <thread>

#include "platform/memory.hpp"

namespace hebbpca {
namespace {

constexpr int most_in_flight = 128;
constexpr std::size_t buffer_bytes = 33 << 20;
constexpr double flops_past_the_unbuffered_kernels = 4e6;

std::atomic<int> in_flight = 0, known_buffers = 0;

}  // namespace

BlasLease::BlasLease(double flops)
    : place_(++in_flight), uses_buffer_(flops > flops_past_the_unbuffered_kernels) {
  for (; place_ > most_in_flight; place_ = ++in_flight) {
    --in_flight;
    std::this_thread::yield();
  }
  if (const int missing = place_ - known_buffers; missing > 0 && !can_map(missing * buffer_bytes)) {
    --in_flight;
    throw std::bad_alloc();
  }
}

BlasLease::~BlasLease() {
  const int alongside = std::min(place_, in_flight--);
  if (uses_buffer_ && alongside > known_buffers) known_buffers = alongside;
}

}  // namespace hebbpca
