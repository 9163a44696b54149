// The minimum covariance determinant (Rousseeuw 1984): the mean and covariance of the h rows that
// lie closest together. For h above half of the rows, the others cannot move it.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

struct LocationAndScale {
  double location, scale;
};

// The h values of least variance give a centre, and the h-th smallest distance from it a radius.
// The result is the mean and the deviation of the values within `reach` ≥ 1 times that radius.
LocationAndScale univariate_mcd(Vector values, Index h, double reach);

struct Ellipsoid {
  Vector centre;
  Matrix<double> covariance;
};

struct Concentrated {
  Ellipsoid ellipsoid;
  double log_determinant = 0;
  Vector distances;  // each row's squared Mahalanobis distance
};

// Replaces the ellipsoid by that of the h rows of T nearest to it, for as long as that lowers the
// determinant (Rousseeuw and Van Driessen 1999). T's columns should have variances near 1.
Concentrated concentrate(In<double> T, Index h, Ellipsoid start);

}  // namespace hebbpca
