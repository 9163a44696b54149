// Scores by least squares on the calls that each person has.
//
// V has a row v for each variant. A person's scores s solve (Σ vvᵀ)s = Σ zv, where both sums run
// over their calls. A missing call has z = 0, so the right side is the ordinary product ZᵀV. The
// matrix is VᵀV less the sum of vvᵀ over the missing calls, which are usually few.
//
// `lost` holds that last sum. A person's row is its lower triangle, row after row.
#pragma once

#include "rows/calls.hpp"

namespace hebbpca {

constexpr Index triangle_size(Index side) { return side * (side + 1) / 2; }

// Adds these calls' part to `lost`. The calls are in memory.
void add_missing_calls(const Calls& calls, In<double> V, View<double> lost, Workers& workers);

// Replaces each person's row of ZᵀV with their scores, given VᵀV, which is at most I. Scores that
// the calls do not determine take the least norm. Returns each person's smallest Cholesky pivot,
// which is about the share of the calls that they have.
Vector solve_for_each_person(In<double> gram, In<double> lost, View<double> scores,
                             Workers& workers);

// A variant's calls of this many people are a cache line, which the slack after a last row covers.
constexpr Index people_per_line = 4 * slack_bytes;

// Zeros fill the triangles of vvᵀ up to a multiple of this, which the widest registers sum at once.
constexpr Index triangle_block = 64;

template <Isa isa>
struct MissingCallKernels {
  // For one line of people, and under 2¹⁶ variants. It lists each person's missing variants in a
  // column of `lists`, and sums their rows of `products`, which are the triangles of vvᵀ.
  static void add(In<std::uint8_t> calls, In<double> products, View<std::uint16_t> lists,
                  View<double> lost);
};

}  // namespace hebbpca
