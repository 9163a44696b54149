#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "platform/sizes.hpp"

namespace hebbpca {

// How many times each row counts: once, unless weights are given.
class RowWeights {
 public:
  RowWeights() = default;
  explicit RowWeights(std::span<const double> weights) : weights_(weights) {}

  bool are_given() const { return !weights_.empty(); }
  double operator[](Index row) const { return are_given() ? weights_[row] : 1; }
  double root(Index row) const { return are_given() ? std::sqrt(weights_[row]) : 1; }

  // The weights of some rows, numbered from 0.
  RowWeights of(Range rows) const {
    return are_given() ? RowWeights(weights_.subspan(rows.first, rows.count)) : RowWeights();
  }

  double sum(Range rows) const {
    if (!are_given()) return rows.count;
    double total = 0, lost = 0;  // what rounding takes from the total (Neumaier 1974)
    for (const double weight : of(rows).weights_) {
      const double larger = std::max(total, weight), smaller = std::min(total, weight);
      total = larger + smaller;
      lost += smaller - (total - larger);
    }
    return std::isfinite(total) ? total + lost : total;
  }

  Index heaviest(Range rows) const {
    const std::span<const double> some = of(rows).weights_;
    return rows.first + (std::ranges::max_element(some) - some.begin());
  }

 private:
  std::span<const double> weights_;
};

}  // namespace hebbpca
