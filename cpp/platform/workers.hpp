// The parallel loop, and the way out of long work.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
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

// A team of threads. Each public call makes one and passes it down; copies share the threads.
// The threads start when they are first needed, and end with the last copy.
//
// Work is cut into parts that depend only on its size and the team's. Which thread takes a part
// changes nothing, so results repeat to the bit.
class Workers {
 public:
  explicit Workers(int n_threads = 1);

  int size() const { return size_; }

  // How many threads `flops` of work is worth, if it splits into at most `limit` pieces.
  int threads_for(double flops, Index limit) const;

  // The same, or a few times as many if the parts stay large. Then a thread that is held up
  // leaves some of its share to the others.
  int parts_for(double flops, Index limit) const;

  // Calls task(part) for each part, on whichever thread is free, this one included. Up to size()
  // parts may wait for each other. Rethrows the first failure, once all have stopped.
  void run(int n_parts, const std::function<void(int)>& task);

  // Calls task(range) on ranges that cover [0, size); `flops` is the work in all.
  void split(Index size, double flops, const std::function<void(Range)>& task);

  // The sum of sum_of(part) over the parts. add(total, addend) is called in the parts' order.
  template <class SumOf, class Add>
  auto reduce(int n_parts, SumOf sum_of, Add add) {
    return reduce(n_parts, sum_of, 1, 0,
                  [&](auto& total, auto& addend, Range) { add(total, addend); });
  }

  // The same for long sums, whose addition is shared out too: add(total, addend, slice) adds a
  // slice of [0, length), and one whole addition costs `flops`.
  template <class SumOf, class Add>
  auto reduce(int n_parts, SumOf sum_of, Index length, double flops, Add add) {
    std::vector<decltype(sum_of(0))> sums(n_parts);
    run(n_parts, [&](int part) { sums[part] = sum_of(part); });
    if (n_parts > 1)
      split(length, flops * (n_parts - 1), [&](Range slice) {
        for (int part = 1; part < n_parts; ++part) add(sums[0], sums[part], slice);
      });
    return std::move(sums[0]);
  }

  // The same for sums that are arrays of `length` contiguous numbers at data().
  template <class SumOf>
  auto reduce_arrays(int n_parts, Index length, SumOf sum_of) {
    return reduce(n_parts, sum_of, length, 16.0 * length,
                  [](auto& total, auto& addend, Range slice) {
                    for (Index i = slice.first; i < slice.end(); ++i)
                      total.data()[i] += addend.data()[i];
                  });
  }

 private:
  class Threads;

  int size_;
  std::shared_ptr<Threads> threads_;
};

}  // namespace hebbpca
