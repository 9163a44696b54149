// What an operator declares to the solvers: what it can do, how exactly, and at what cost.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "platform/isa.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {

// The values are the bits. Only the scatter is formed in int16, from rows that are rounded at
// random.
enum class Precision { int16 = 16, float32 = 32, float64 = 64 };

// What an arithmetic adds to ‖Sv − λv‖: as a rule, and at worst.
struct RoundingError {
  double usual = 0, worst = 0;
};

class Formable;
class Factored;
class Device;

// Seconds on the nominal machine.
struct Cost {
  double latency = 0;  // of starting a pass
  double read = 0;     // of reading the data once, which overlaps with arithmetic
  double column = 0;   // of the arithmetic for one column of a Hebbian product, in float64
  double scatter = 0;  // of the arithmetic for ZᵀZ, in float64
  // The most columns of a float64 product whose workspace is small beside the data. Rows in batches
  // set no limit: there a pass is dear, and the workspace is no larger than a batch.
  double widest_block = std::numeric_limits<double>::infinity();
};

// An arithmetic that is faster than float64, and less exact.
struct Arithmetic {
  double roundoff = 0x1p-22;  // it adds about roundoff·λ1 to ‖Sv − λv‖
  double column_speedup = 2, scatter_speedup = 2, read_speedup = 1;
};

// The matrix ZZᵀ, which an operator offers if it has fewer rows than columns.
struct Gram {
  Index side = 0;
  double cost = 0;  // of its arithmetic, in float64
};

// The scatter in int16.
struct Rounding {
  double cost = 0;
  double noise = 0;  // about what it adds to ‖Sv − λv‖/λ, on a flat spectrum
};

// The speed and the memory of a device that holds Lanczos's vectors and the formed matrix.
struct DeviceCost {
  double step = 0;  // of the launches and the wait in a step of Lanczos
  double flops = 1, bytes_per_second = 1;
  double eigen_per_row = 0, eigen_per_cube = 0;
  double memory = 0;  // in bytes

  double of_eigenpairs(double side) const {
    return side * (eigen_per_row + eigen_per_cube * side * side);
  }
};

struct Capabilities {
  Cost cost;
  std::optional<Arithmetic> float32{};  // without it, products are float64 whatever is asked
  std::optional<Gram> gram{};
  std::optional<DeviceCost> device{};
  std::optional<Rounding> rounding{};

  // Whether a product is computed as Zᵀ(ZW). Its error along a small singular value σ is then
  // about ε·σ1·σ, where that of a product with a formed matrix is ε·σ1².
  bool is_factored = true;
  // The norm of what composing has taken out of an operator. Rounding errors include that part's.
  double subtracted = 0;
  // A product costs as much as one of the next multiple of this many columns.
  double column_grain = 1;

  // The optional interfaces. `factor` comes with `gram`, and `basis_holder` with `device`.
  Formable* formable = nullptr;
  Factored* factor = nullptr;
  Device* basis_holder = nullptr;

  // A Hebbian product of p columns. Reading and arithmetic overlap, but not wholly.
  double product_cost(double p, Precision precision) const {
    const Arithmetic used = arithmetic(precision);
    if (column_grain > 1) p = std::ceil(p / column_grain) * column_grain;
    return cost.latency +
           std::hypot(cost.read / used.read_speedup, cost.column * p / used.column_speedup);
  }

  // Forming the Gram matrix if it is offered, and else the scatter
  double square_cost(Precision precision) const {
    if (rounding && precision == Precision::int16)
      return cost.latency + std::max(cost.read, rounding->cost);
    const Arithmetic used = arithmetic(precision);
    return cost.latency + std::max(cost.read / used.read_speedup,
                                   (gram ? gram->cost : cost.scatter) / used.scatter_speedup);
  }

  Arithmetic arithmetic(Precision precision) const {
    return float32 && precision == Precision::float32 ? *float32 : Arithmetic{0x1p-51, 1, 1, 1};
  }

  // What rounding in the products adds to ‖Sv − λv‖. A solver that trusts them does not see it.
  RoundingError rounding_error(Precision precision, double largest_value, double value) const {
    if (!float32 || precision != Precision::float32)
      return {0x1p-51 * largest_value, 0x1p-51 * largest_value};
    // Rounding errors usually cancel. On data with few distinct values they can all have one sign
    // through a float32 sum of a few hundred terms, and reach this many times the usual size.
    constexpr double worst_case = 33;
    const double usual = float32->roundoff * (largest_value + subtracted + 2 * value);
    return {usual, worst_case * usual};
  }
};

inline double seconds_for_flops(double float64_flops, int n_threads) {
  const double rate = active_isa() == Isa::avx512 ? tuning::flops_avx512 : tuning::flops_otherwise;
  return float64_flops / (rate * n_threads);
}

inline double seconds_for_bytes(double bytes, int n_threads) {
  return bytes /
         std::min(tuning::core_bytes_per_second * n_threads, tuning::machine_bytes_per_second);
}

}  // namespace hebbpca
