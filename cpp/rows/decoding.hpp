// From a stored number to the value that it stands for.
#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

namespace hebbpca {

// Each vector is empty if its step is left out. The last three have an entry a chosen column.
struct Decoding {
  std::vector<std::int32_t> columns;  // the stored columns that are chosen, ascending
  bool has_gaps = false;              // whether NaN marks a gap, and not an error
  Vector fill;                        // what stands in a gap
  Vector lowest, highest;             // bounds on the values

  Index width(Index stored_columns) const {
    return columns.empty() ? stored_columns : std::ssize(columns);
  }
  bool fills() const { return !fill.empty(); }
  bool clips() const { return !lowest.empty(); }
  bool changes_values() const { return fills() || clips(); }
  bool leaves_gaps() const { return has_gaps && !fills(); }
};

// The value of x in chosen column j. Each caller has its own copy, for its instruction set.
template <bool fills, bool clips>
static inline double decoded(const Decoding& decoding, Index j, double x) {
  if constexpr (fills) {
    const double fill = decoding.fill[j];
    x = x == x ? x : fill;
  }
  if constexpr (clips) {
    const double lowest = decoding.lowest[j], highest = decoding.highest[j];
    const double raised = x < lowest ? lowest : x;
    x = (raised > highest ? highest : raised) + 0 * x;  // an infinity must not be clipped away
  }
  return x;
}

// Calls body(fills, clips) with tags whose `value`s are constant expressions.
template <class Body>
static inline void with_steps_of(const Decoding& decoding, Body body) {
  constexpr std::true_type yes;
  constexpr std::false_type no;
  if (decoding.fills()) return decoding.clips() ? body(yes, yes) : body(yes, no);
  return decoding.clips() ? body(no, yes) : body(no, no);
}

}  // namespace hebbpca
