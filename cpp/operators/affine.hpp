// A fitted model's affine map of an array, straight from the model's attributes. It prepares
// nothing of the matrix's size, so one row costs one read of the matrix.
#pragma once

#include <span>

#include "rows/csr.hpp"

namespace hebbpca {

// A number for each column, or none to leave that step out.
using PerColumn = std::span<const double>;

bool are_all(PerColumn values, double wanted);

// The model that sees a row x as z = (x − centre) / scale, and scores it as zCᵀ / deviations.
template <class T>
struct ComponentModel {
  View<const T> components;  // C, with contiguous rows
  PerColumn centre, scale, deviations;

  bool is_usable() const;
};

// Each of these returns false, and leaves junk in its output, if the sizes do not agree, or if a
// value is not finite or comes near the ends of T's range. An operator then gives the answer, or
// finds the fault.

template <class T>
bool to_scores(const ComponentModel<T>& model, const StoredArray& X, View<T> scores,
               Workers& workers);

// For a few sparse rows, in affine_sparse.cpp. It also returns false if centring would cancel.
template <class T>
bool to_scores(const ComponentModel<T>& model, const CsrMatrix& X, View<T> scores,
               Workers& workers);

template <class T>
bool from_scores(const ComponentModel<T>& model, const StoredArray& scores, View<T> X,
                 Workers& workers);

}  // namespace hebbpca
