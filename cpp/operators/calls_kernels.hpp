// Products with packed calls by table look-ups, with no multiplication for each call.
//
// One person's calls at four variants make a byte, so those variants' rows of Z are
// (4 × 256 values of z)·(256 × people, with a single 1 in each column). Hence
//   O = ZW:   add each person's row of W to the table entry of their byte, then weigh the entries;
//   H += ZᵀO: fill the table with each byte's Σ z·o, then add each person's entry to
//             their row of H.
// Either way, one vector addition stands for four multiplications and additions.
#pragma once

#include "rows/calls.hpp"

namespace hebbpca {

// The packed calls of some variants, from a person whose number is a multiple of 4.
struct CallTile {
  In<std::uint8_t> calls;
  const std::array<double, 4>* z_of_codes = nullptr;  // for each variant
  Index n_people = 0;
};

// The kernels take people in sets of this many: W has zeros, and H has room, to fill the last.
constexpr Index people_per_word = 8;

// W and H have a row of `width` for each person, and O has one for each variant.
template <Isa isa, class T, Index width>
struct LookupKernels {
  static void forward(const CallTile& tile, const T* W, double* O);   // O += ZW
  static void backward(const CallTile& tile, const double* O, T* H);  // H += ZᵀO
};

// The two widths, which make a table's entry half a cache line or a whole one.
template <class T>
constexpr Index narrow_panel = 32 / sizeof(T);
template <class T>
constexpr Index wide_panel = 64 / sizeof(T);

}  // namespace hebbpca
