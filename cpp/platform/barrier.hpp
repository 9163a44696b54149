// Where threads meet twice a step. A small network's step takes microseconds, about as long as a
// system call, so a waiting thread spins before it gives way.
#pragma once

#include <atomic>
#include <thread>

#include "platform/workers.hpp"

namespace hebbpca::network {

class alignas(64) Barrier {
 public:
  explicit Barrier(int n_threads) : n_threads_(n_threads) {}

  // Returns once all the threads have come. Throws if one of them has failed instead.
  void wait() {
    if (n_threads_ == 1) return;
    const Index all_in = round_up(++arrivals_, n_threads_);
    for (Index spins = 0; arrivals_ < all_in; ++spins) {
      if (spins < patience) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("yield");
#endif
      } else {
        checkpoint();
        std::this_thread::yield();
      }
    }
  }

 private:
  static constexpr Index patience = 200;
  const int n_threads_;
  std::atomic<Index> arrivals_ = 0;
};

}  // namespace hebbpca::network
