// The constants of the cost model, and the sizes that were tuned by timing. They describe a
// nominal machine, and only their ratios matter: reading a clock would make fits irreproducible.
// `python -m benchmarks.tuning` fits the main ones anew. This file holds constants
// alone, so any layer may include it.
#pragma once

#include "platform/sizes.hpp"

namespace hebbpca::tuning {

// The machine. Fitted, on Ice Lake.
constexpr double flops_avx512 = 50e9;  // a second, of float64 GEMM on one core
constexpr double flops_otherwise = 32e9;
constexpr double core_bytes_per_second = 11e9;
constexpr double machine_bytes_per_second = 80e9;  // a socket's memory channels, by data sheet
constexpr double seconds_per_call = 2e-5;          // to wake the workers and allocate

// Dense rows, in float64 flops for each element. Fitted.
constexpr double dense_column_flops = 4.8;      // a column of a Hebbian product: 4, and overheads
constexpr double dense_scatter_flops = 1.1;     // a column of the scatter: 1, and overheads
constexpr double framing_flops = 32;            // centring and packing for the scatter
constexpr double rounded_scatter_flops = 0.32;  // a column of the scatter in 16-bit integers
constexpr double rounding_flops = 24;
constexpr double rounding_noise = 4e-4;  // its bound on a flat spectrum is this times √(n/N)
constexpr double casting_flops = 4;
constexpr double transposing_flops = 16;
constexpr double column_major_reads = 2;  // one for O = ZW, and one for ZᵀO

// Sparse rows, in float64 flops. Fitted.
constexpr double sparse_entry_flops = 64;     // meeting an entry in a pass
constexpr double sparse_column_flops = 16;    // an entry, for a column of a Hebbian product
constexpr double sparse_element_flops = 100;  // clearing, adding and framing a scatter's element
// These are estimates from profiles.
constexpr double sparse_pair_flops = 14;       // two entries of one row, in the scatter
constexpr double sparse_listing_flops = 400;   // listing an entry by its column, for the scatter
constexpr double sparse_decoding_flops = 200;  // filling or clipping an entry

// Genotypes, in float64 flops for each call. From timing the look-ups on Zen 3.
constexpr double call_flops = 5;           // meeting a call in a pass
constexpr double call_column_flops = 1.3;  // a column of a Hebbian product
constexpr double people_per_table = 700;   // a variant's tables cost as much as this many calls
// The people whose rows of W and H stay in the second cache while a tile's variants go by.
// It also bounds the length of a float32 sum. From timing 2,048 to 10,000 on Zen 3.
constexpr Index people_per_strip = 4096;

// Rows elsewhere. These are round figures for a solid-state disk and a small cluster.
constexpr double disk_bytes_per_second = 1e9;
constexpr double seconds_per_batch = 3e-4;         // of Python's overhead
constexpr double seconds_per_summed_value = 4e-9;  // adding a batch's product to the total
constexpr double cluster_seconds_per_pass = 0.05;
constexpr double cluster_seconds_per_chunk = 2e-3;
constexpr double cluster_bytes_per_second = 5e8;

// Lanczos's block is kept so narrow that the threads' sums take no more than the larger of these.
// A wider one would save a few passes, but its sums would not stay in the cores' caches.
constexpr double ample_sums_bytes = 64e6;
constexpr double sums_share_of_data = 1.0 / 16;
constexpr double narrowest_block_for_memory = 12;  // below it, the passes grow steeply in number

// Block Lanczos takes about a·r + (b + c·r/(1 + r))·digits steps, where r = (k + 2)/p.
// Fitted, on image patches, text and power laws.
constexpr double steps_per_block = 2.3;         // a
constexpr double steps_per_digit = 0.9;         // b
constexpr double narrow_steps_per_digit = 1.1;  // c
// If λ_i falls like i^−α, it takes (ample_decay/α)^flatness_power times as many. Fitted.
constexpr double ample_decay = 0.6;
constexpr double flatness_power = 0.65;

// The eigenpairs of an m×m matrix take ((serial + parallel/threads)·m + overhead)·m² flops. Fitted.
constexpr double eigen_serial_flops = 1.5;
constexpr double eigen_parallel_flops = 3;
constexpr double eigen_overhead_flops = 2000;

// Iterative refinement, by the relative error of the last wanted pair
constexpr Index sampled_pairs = 4;  // in float64; the thin kernels take 4 for the price of 1
constexpr double largest_refined_error = 0.03;  // past it, a correction often gains no digit
constexpr double typical_float32_error = 2e-5;  // 2⁻²²·λ1/λ, where λ1/λ is near 100
// If composing subtracts more than this many traces, float32 seldom meets its default tol.
constexpr double largest_subtracted_share = 30;

// Crossovers, from timing both sides (`python -m benchmarks.sweep` and `benchmarks.kernels`).
constexpr double lanczos_handicap = 1.2;  // its cost is a guess, and the exact solver's is not
constexpr Index smallest_side_for_lanczos = 160;     // on a matrix in memory,
constexpr Index side_per_pair_for_lanczos = 10;      // and for at most this share of the pairs
constexpr Index smallest_basis_for_drift = 100'000;  // elements, n·k
constexpr double ample_basis_bytes = 256e6;
constexpr Index smallest_side_for_divide_and_conquer = 192;
constexpr Index narrowest_for_thin_kernels = 48;      // features
constexpr Index widest_for_thin_kernels = 36;         // columns of W, in a Hebbian product
constexpr Index widest_for_avx512_thin_kernels = 96;  // the same, with twice the registers
constexpr Index fewest_rows_for_integers = 256;       // two patches: the last is padded
constexpr Index shortest_column_run = 512;            // rows, to read columns where they lie
constexpr Index rows_per_column_run = 3072;           // whole pages, and short sums in each lane
constexpr Index narrowest_for_gemm = 16;              // columns, in Lanczos's own algebra

}  // namespace hebbpca::tuning
