// Estimates the time on more cores than there are, for benchmarks/threads.py.
#pragma once

namespace hebbpca {

struct LoopTimes {
  double work = 0;        // the seconds of all their parts
  double with_cores = 0;  // the seconds that the loops would take with a core for each thread
};

// While this is set, the thread's parallel loops run their parts in turn on that thread, and add
// their times here. Parts that wait for each other, as a network's do, would never end.
extern thread_local LoopTimes* loop_times;

}  // namespace hebbpca
