#include "platform/workers.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

#include <chrono>
#include <cmath>
#include <future>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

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

// Holds the process's exit, which unloads the BLAS, until no abandoned task has a token.
struct Stragglers {
#ifdef _WIN32
  // Windows ends all other threads before it unloads anything, so a wait would never end.
  std::shared_ptr<int> token;
#else
  std::shared_ptr<pid_t> token = std::make_shared<pid_t>(getpid());
  ~Stragglers() {
    while (token.use_count() > 1 && *token == getpid()) std::this_thread::sleep_for(1ms);
  }
#endif
};

}  // namespace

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

void run_abandonable(std::function<void()> task) {
  static Stragglers stragglers;
  std::packaged_task<void()> packaged(std::move(task));
  std::future<void> done = packaged.get_future();
  start_thread([work = std::move(packaged), token = stragglers.token]() mutable {
    work();
  }).detach();
  while (done.wait_for(50ms) != std::future_status::ready) checkpoint();
  done.get();
}

Workers::~Workers() {
  task_ = nullptr;
  for (Helper& helper : helpers_) helper.call();
  for (Helper& helper : helpers_)
    if (helper.thread.joinable()) helper.thread.join();
}

int Workers::parts_for(double flops, Index limit) const {
  constexpr double flops_worth_a_thread = 1e6;
  const double parts =
      std::min<double>(flops / flops_worth_a_thread, std::min<Index>(limit, size_));
  return std::max(1, static_cast<int>(parts));
}

void Workers::run(int n_parts, const std::function<void(int)>& task) {
  if (n_parts > size_) throw std::logic_error("more parts than workers");
  checkpoint();
  if (n_parts == 1) return task(0);
  while (std::ssize(helpers_) < n_parts - 1) helpers_.emplace_back();
  for (int part = 1; part < n_parts; ++part)
    if (Helper& helper = helpers_[part - 1]; !helper.thread.joinable())
      helper.thread = start_thread([this, part, &helper] { serve(part, helper); });

  task_ = &task;
  failed_ = false;
  busy_ = n_parts - 1;
  for (int part = 1; part < n_parts; ++part) helpers_[part - 1].call();
  perform(0);
  wait_for_helpers();
  if (failed_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::split(Index size, double flops, const std::function<void(Range)>& task) {
  constexpr Index grain = 16;  // a cache line of floats: no two parts write to one
  const int n_parts = parts_for(flops, ceil_div(size, grain));
  run(n_parts, [&](int part) { task(share_of(size, part, n_parts, grain)); });
}

void Workers::serve(int part, const Helper& self) {
  is_worker = true;
  for (unsigned seen = 0;; ++seen) {
    if (!comes_true_soon([&] { return self.calls != seen; }, size_)) self.calls.wait(seen);
    if (task_ == nullptr) return;
    perform(part);
    if (--busy_ == 0) {
      const std::scoped_lock lock(finishing_);
      all_finished_.notify_one();
    }
  }
}

void Workers::perform(int part) noexcept {
  const auto* outer = std::exchange(team_failed, &failed_);
  try {
    (*task_)(part);
  } catch (...) {
    keep_first_failure();
  }
  team_failed = outer;
}

// Only the calling thread can hear Ctrl-C, so it keeps listening after its own part is done.
void Workers::wait_for_helpers() noexcept {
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

void Workers::keep_first_failure() noexcept {
  if (!failed_.exchange(true)) failure_ = std::current_exception();
}

}  // namespace hebbpca
