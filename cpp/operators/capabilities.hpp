// What an operator declares to the solvers: what it can do, how exactly, and at what cost.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "platform/isa.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {

enum class Precision { float32, float64 };

// Seconds on the nominal machine.
struct Cost {
  double latency = 0;  // of starting a pass
  double read = 0;     // of reading the data once, which overlaps with arithmetic
  double column = 0;   // of the arithmetic for one column of a Hebbian product, in float64
  double scatter = 0;  // of the arithmetic for ZᵀZ, in float64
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

// A scatter of rows that are rounded at random.
struct Rounding {
  double cost = 0;
  double noise = 0;  // about what it adds to ‖Sv − λv‖/λ, on a flat spectrum
};

// A device that holds Lanczos's vectors and the scatter matrix, and does their algebra.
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

  // A Hebbian product of p columns. Reading and arithmetic overlap, but not wholly.
  double product_cost(double p, Precision precision) const {
    const Arithmetic used = arithmetic(precision);
    return cost.latency +
           std::hypot(cost.read / used.read_speedup, cost.column * p / used.column_speedup);
  }

  // The Gram matrix if it is offered, and else the scatter
  double square_cost(Precision precision) const {
    const Arithmetic used = arithmetic(precision);
    return cost.latency + std::max(cost.read / used.read_speedup,
                                   (gram ? gram->cost : cost.scatter) / used.scatter_speedup);
  }

  Arithmetic arithmetic(Precision precision) const {
    return float32 && precision == Precision::float32 ? *float32 : Arithmetic{0x1p-51, 1, 1, 1};
  }

  // What rounding in the products adds to ‖Sv − λv‖, unseen by a solver that trusts them.
  double rounding_error(Precision precision, double largest_value, double value) const {
    if (float32 && precision == Precision::float32)
      return float32->roundoff * (largest_value + 2 * value);
    return 0x1p-51 * largest_value;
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
