// Sums whose rounding error does not grow with the number of rows.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// Moves `recent` into `total`. What rounding would lose stays in `recent` (Kahan 1965).
template <class T>
void carry_over(T* recent, T* total, Index size) {
  for (Index i = 0; i < size; ++i) {
    const T sum = total[i] + recent[i];
    recent[i] -= sum - total[i];
    total[i] = sum;
  }
}

// Keeps the sums in some memory short, by carrying them over to totals of its own now and then.
class LongSums {
 public:
  // A carry reads all the sums, so it waits for `period` units of the caller's work.
  LongSums(double* sums, Index size, double period) : sums_(sums), size_(size), period_(period) {}

  // Call before each piece of work that adds to the sums.
  void before(double work) {
    if (waiting_ >= period_) {
      totals_.resize(size_);
      carry_over(sums_, totals_.data(), size_);
      waiting_ = 0;
    }
    waiting_ += work;
  }

  // Leaves the whole sums in their memory.
  void finish() {
    for (Index i = 0; i < std::ssize(totals_); ++i) sums_[i] += totals_[i];
    totals_.clear();
  }

 private:
  double* sums_;
  Index size_;
  double period_, waiting_ = 0;
  Vector totals_;
};

}  // namespace hebbpca
