#include "platform/workers.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "platform/loop_times.hpp"

namespace hebbpca {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Cancelled : std::exception {};

void (*interrupt_check)() = nullptr;
thread_local const std::atomic<bool>* team_failed = nullptr;
thread_local bool is_worker = false;
thread_local Clock::time_point last_check;

// Waking a sleeping thread costs more than many of our loops, so stay awake a moment first.
// With more threads than cores, that would only take time from those that have work.
template <class Condition>
bool comes_true_soon(Condition condition, int n_threads) {
  static const int n_cores = static_cast<int>(std::thread::hardware_concurrency());
  const auto deadline = Clock::now() + (n_threads <= n_cores ? 300us : 0us);
  while (!condition() && Clock::now() < deadline) std::this_thread::yield();
  return condition();
}

template <class Body>
std::thread start_thread(Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error&) {  // no room for its stack
    throw std::bad_alloc();
  }
}

// A forked child inherits our objects, but none of their threads.
Index process_id() {
#ifdef _WIN32
  return 0;
#else
  return getpid();
#endif
}

void run_in_turn_and_time(int n_parts, int n_threads, const std::function<void(int)>& task) {
  std::vector<double> busy_until(n_threads);
  for (int part = 0; part < n_parts; ++part) {
    const auto start = Clock::now();
    task(part);
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    *std::ranges::min_element(busy_until) += seconds;
    loop_times->work += seconds;
  }
  loop_times->with_cores += std::ranges::max(busy_until);
}

}  // namespace

thread_local LoopTimes* loop_times = nullptr;

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void checkpoint() {
  if (team_failed != nullptr && *team_failed) throw Cancelled();
  if (is_worker || interrupt_check == nullptr || Clock::now() - last_check < 50ms) return;
  last_check = Clock::now();
  interrupt_check();
}

Range share_of(Index size, int part, int n_parts, Index grain) {
  const Index grains = ceil_div(size, grain);
  const Index first = std::min(size, grains * part / n_parts * grain);
  return {first, std::min(size, grains * (part + 1) / n_parts * grain) - first};
}

Range band_of(Index n, int part, int n_parts) {
  const auto edge = [&](int i) {
    return n - static_cast<Index>(n * std::sqrt(1 - static_cast<double>(i) / n_parts));
  };
  return {edge(part), edge(part + 1) - edge(part)};
}

// Thread i starts on part i, whose memory its cache may still hold from the last loop. The parts
// beyond the threads' number go to whichever thread is free first.
class Workers::Threads {
 public:
  explicit Threads(int size) : size_(size) {}

  ~Threads() {
    must_end_ = true;
    for (Helper& helper : helpers_) helper.wake();
    for (Helper& helper : helpers_)
      if (helper.thread.joinable()) helper.thread.join();
  }

  bool belong_to_this_process() const { return process_ == process_id(); }

  // Returns false, having done nothing, if the threads are in another loop.
  bool try_run(int n_parts, const std::function<void(int)>& task) {
    if (are_in_use_.exchange(true)) return false;
    try {
      run(n_parts, task);
    } catch (...) {  // a thread could not start
      keep_first_failure();
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    failed_ = false;
    are_in_use_ = false;
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  // Each has its own signal, so that a small loop wakes only the threads that it needs.
  struct alignas(64) Helper {
    std::atomic<bool> is_called = false;
    std::mutex mutex;
    std::condition_variable signal;
    std::thread thread;

    void wake() {
      const std::scoped_lock lock(mutex);
      signal.notify_one();
    }
  };

  void run(int n_parts, const std::function<void(int)>& task) {
    const int n_threads = std::min(n_parts, size_);
    while (std::ssize(helpers_) < n_threads - 1) helpers_.emplace_back();
    for (int part = 1; part < n_threads; ++part)
      if (Helper& helper = helpers_[part - 1]; !helper.thread.joinable())
        helper.thread = start_thread([this, part, &helper] { serve(part, helper); });

    task_ = &task;
    n_parts_ = n_parts;
    next_part_ = n_threads;
    busy_ = n_threads - 1;
    for (int part = 1; part < n_threads; ++part) {
      helpers_[part - 1].is_called = true;
      helpers_[part - 1].wake();
    }
    work_from(0);
    // Do not wait for a helper that has not even woken: take its part back.
    for (int part = n_threads - 1; part > 0; --part) answer_call(part, helpers_[part - 1]);
    wait_for_helpers();
  }

  void serve(int part, Helper& self) {
    is_worker = true;
    const auto is_called = [&] { return self.is_called || must_end_; };
    for (;;) {
      if (!comes_true_soon(is_called, size_)) {
        std::unique_lock lock(self.mutex);
        self.signal.wait(lock, is_called);
      }
      if (must_end_) return;
      answer_call(part, self);
    }
  }

  // Both the helper and the calling thread try this, and the first to come does the work.
  void answer_call(int part, Helper& helper) noexcept {
    if (!helper.is_called.exchange(false)) return;
    work_from(part);
    if (--busy_ == 0) {
      const std::scoped_lock lock(finishing_);
      all_finished_.notify_one();
    }
  }

  void work_from(int first_part) noexcept {
    const auto* outer = std::exchange(team_failed, &failed_);
    try {
      for (int part = first_part; part < n_parts_ && !failed_; part = next_part_++) (*task_)(part);
    } catch (...) {
      keep_first_failure();
    }
    team_failed = outer;
  }

  // Only the calling thread can hear Ctrl-C, so it keeps listening after its own parts are done.
  void wait_for_helpers() noexcept {
    const auto are_finished = [&] { return busy_ == 0; };
    if (comes_true_soon(are_finished, size_)) return;
    std::unique_lock lock(finishing_);
    while (!all_finished_.wait_for(lock, 50ms, are_finished)) {
      try {
        if (!failed_) checkpoint();
      } catch (...) {
        keep_first_failure();
      }
    }
  }

  void keep_first_failure() noexcept {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }

  const int size_;
  const Index process_ = process_id();
  std::atomic<bool> are_in_use_ = false;
  std::deque<Helper> helpers_;

  const std::function<void(int)>* task_ = nullptr;
  int n_parts_ = 0;
  std::atomic<int> next_part_ = 0, busy_ = 0;
  std::mutex finishing_;
  std::condition_variable all_finished_;
  std::atomic<bool> failed_ = false, must_end_ = false;
  std::exception_ptr failure_;
};

Workers::Workers(int n_threads) : size_(std::max(n_threads, 1)) {
  // A forked child must not wait for its parent's threads, so it leaves their memory alone.
  const auto end = [](Threads* threads) {
    if (threads->belong_to_this_process()) delete threads;
  };
  if (size_ > 1) threads_.reset(new Threads(size_), end);
}

int Workers::threads_for(double flops, Index limit) const {
  constexpr double flops_worth_a_thread = 1e6;
  const double threads =
      std::min<double>(flops / flops_worth_a_thread, std::min<Index>(limit, size_));
  return std::max(1, static_cast<int>(threads));
}

int Workers::parts_for(double flops, Index limit) const {
  // A part may have a sum of its own to clear and add, which at `limit` parts costs as much as
  // the work. So extra parts must take about a millisecond, and stay far below that limit.
  constexpr double flops_worth_a_part = 3e7, share_of_limit = 1.0 / 64, most_a_thread = 4;
  const int n_threads = threads_for(flops, limit);
  if (n_threads == 1) return 1;
  const double affordable = std::min(flops / flops_worth_a_part, share_of_limit * limit);
  return n_threads * static_cast<int>(std::clamp(affordable / n_threads, 1.0, most_a_thread));
}

void Workers::run(int n_parts, const std::function<void(int)>& task) {
  checkpoint();
  if (n_parts == 1 || size_ == 1) {
    for (int part = 0; part < n_parts; ++part) task(part);
  } else if (loop_times != nullptr) {
    run_in_turn_and_time(n_parts, size_, task);
  } else if (!threads_->belong_to_this_process() || !threads_->try_run(n_parts, task)) {
    Threads(size_).try_run(n_parts, task);  // a spare team, for this one loop
  }
}

void Workers::split(Index size, double flops, const std::function<void(Range)>& task) {
  constexpr Index grain = 16;  // a cache line of floats: no two parts write to one
  const int n_parts = parts_for(flops, ceil_div(size, grain));
  run(n_parts, [&](int part) { task(share_of(size, part, n_parts, grain)); });
}

}  // namespace hebbpca
