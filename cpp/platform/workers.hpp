// The parallel loop, and the way out of long work.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/sizes.hpp"

namespace hebbpca {

// Installs the function that throws when the user has asked to stop.
void set_interrupt_check(void (*check)());

// Long loops call this between tiles. It throws on Ctrl-C, or when a fellow worker has failed.
void checkpoint();

// Part `part` of [0, size) cut into `n_parts` near-equal ranges, at multiples of `grain`.
Range share_of(Index size, int part, int n_parts, Index grain = 1);

// Part `part` of the n columns of a lower triangle, cut so that the parts have equal areas.
Range band_of(Index n, int part, int n_parts);

// Runs a task that has no checkpoints in a thread of its own. On Ctrl-C this throws and the task
// runs on, so it must own all that it touches.
void run_abandonable(std::function<void()> task);

// Threads that live no longer than the call that made them, so a later fork finds none.
// They start on first need. Parts are fixed, never stolen: sums repeat to the bit.
class Workers {
 public:
  explicit Workers(int n_threads) : size_(std::max(n_threads, 1)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  int size() const { return size_; }

  // How many parts `flops` of work that splits into at most `limit` pieces is worth.
  int parts_for(double flops, Index limit) const;

  // Calls task(part) for each of n_parts ≤ size() parts at once, part 0 on this thread.
  // Rethrows the first failure, once all have stopped.
  void run(int n_parts, const std::function<void(int)>& task);

  // Calls task(range) on a share of [0, size) each; `flops` is the work in all.
  void split(Index size, double flops, const std::function<void(Range)>& task);

 private:
  // Each has its own signal, so that a small loop wakes only the threads that it needs.
  struct alignas(64) Helper {
    std::atomic<unsigned> calls = 0;
    std::thread thread;

    void call() {
      ++calls;
      calls.notify_one();
    }
  };

  void serve(int part, const Helper& self);
  void perform(int part) noexcept;
  void wait_for_helpers() noexcept;
  void keep_first_failure() noexcept;

  int size_;
  const std::function<void(int)>* task_ = nullptr;  // null tells the threads to end
  std::deque<Helper> helpers_;
  std::atomic<unsigned> busy_ = 0;
  std::mutex finishing_;
  std::condition_variable all_finished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace hebbpca
