// The RBF, polynomial and sigmoid similarities are each a function f(t) of one number,
//
//   t = origin + δ,   δ = scale·(x − m)·(y − m) + a(x) + a(y),
//
// for a point m in the middle of the data. Centring K removes any constant, so its entries are
// taken to be f(t) − f(origin). That difference is computed without cancellation, and so keeps its
// digits even where f(t) itself is constant to rounding.
#pragma once

#include <span>

#include "platform/isa.hpp"
#include "platform/sizes.hpp"

namespace hebbpca {

struct Formula {
  enum class Function { exp, power, tanh };

  Function function;
  double scale, origin;
  double degree;  // of the power
};

// Each works in place, on a row of a tile.
template <Isa isa>
struct FormulaKernels {
  // From inner products to δ, or for `exp` to t itself.
  static void to_arguments(double scale, double row_term, const double* column_terms,
                           std::span<double> row);

  // From those to f(t) − f(origin).
  static void to_values(const Formula& formula, std::span<double> row);
};

}  // namespace hebbpca
