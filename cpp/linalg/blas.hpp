// The one door to CBLAS and LAPACKE. Every call is single-threaded, and checks its shapes:
// given a bad argument, the library itself would print a line and leave the output untouched.
#pragma once

#include <cmath>

#include "linalg/matrix.hpp"

namespace hebbpca {

// C = αAB + βC
void multiply(In<float> A, In<float> B, View<float> C, double alpha = 1, double beta = 0);
void multiply(In<double> A, In<double> B, View<double> C, double alpha = 1, double beta = 0);

// C += AB
inline void add_product(In<float> A, In<float> B, View<float> C) { multiply(A, B, C, 1, 1); }
inline void add_product(In<double> A, In<double> B, View<double> C) { multiply(A, B, C, 1, 1); }

// C −= AB
inline void subtract_product(In<float> A, In<float> B, View<float> C) { multiply(A, B, C, -1, 1); }
inline void subtract_product(In<double> A, In<double> B, View<double> C) {
  multiply(A, B, C, -1, 1);
}

// The lower triangle of C = AᵀA + βC
void lower_gram(In<float> A, View<float> C, double beta = 0);
void lower_gram(In<double> A, View<double> C, double beta = 0);

template <class T>
T dot(const T* x, const T* y, Index size);

// ‖x‖, with no overflow or underflow on the way
template <class T>
T norm(const T* x, Index size);

// Replaces G = LLᵀ, given by its lower triangle, with L⁻¹. False if G is not positive definite.
bool invert_cholesky_factor(Matrix<double>& G);

// Largest first, a vector a column.
struct Eigenpairs {
  Vector values;
  Matrix<double> vectors;
};

// All eigenpairs of a symmetric matrix, given by its lower triangle.
Eigenpairs symmetric_eigenpairs(Matrix<double> A);

// Finds I − τvvᵀ, with v₀ = 1, that takes x to (β, 0, …, 0). Returns τ, and leaves β, v₁, … in x.
double make_reflection(double* x, Index size);

}  // namespace hebbpca
