// Algebra on sets of long vectors, the columns of tall matrices, with the rows shared out.
#pragma once

#include <random>

#include "linalg/matrix.hpp"
#include "platform/workers.hpp"

namespace hebbpca {

using Random = std::mt19937_64;

// These three answer Ctrl-C, since the first touch of an n×n matrix's pages can take seconds.
void set_to_zero(View<double> W);
Matrix<double> zeros(Workers& workers, Index n_rows, Index n_cols);
Matrix<double> copy_of(Workers& workers, In<double> W);
void copy_rows(Workers& workers, In<double> from, View<double> to);

// Independent entries, uniform in (−1, 1).
void randomize(View<double> W, Random& random);

Vector column_norms(In<double> W);

// Brings each nonzero column to unit length.
void normalize_columns(View<double> W);

// [A B]
Matrix<double> side_by_side(In<double> A, In<double> B);

// VᵀW
Matrix<double> inner_products(Workers& workers, In<double> V, In<double> W);

// W += αVC
void add_combinations(Workers& workers, In<double> V, In<double> C, View<double> W, double alpha);

// VC
Matrix<double> combinations(Workers& workers, In<double> V, In<double> C);

// Overwrites the first columns of V with VC.
void recombine(Workers& workers, View<double> V, In<double> C);

// W −= V(VᵀW), for orthonormal V. Returns VᵀW.
Matrix<double> project_out(Workers& workers, In<double> V, View<double> W);

// Makes W's columns orthonormal, in order, and orthogonal to the orthonormal V. A column that
// depends on the others is replaced by a random one.
void orthonormalize(Workers& workers, View<double> W, Random& random, In<double> V = {});

}  // namespace hebbpca
