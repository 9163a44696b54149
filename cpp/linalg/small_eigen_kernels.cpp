// Reflections take A to a tridiagonal T, and the QR iteration's rotations take T to a diagonal.
// Both are recorded. Undoing them on a unit vector gives an eigenvector, so only the wanted vectors
// cost anything, and they are orthogonal to rounding however close their values are.
#include "linalg/small_eigen_kernels.hpp"

#include <numeric>
#include <stdexcept>

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

constexpr Index L = lanes<double>;

// Column j of `reflections` holds the v of I − τvvᵀ.
struct Tridiagonal {
  Vector diagonal, off_diagonal, taus;
  Matrix<double> reflections;
};

// A is whole, and zeros pad its columns to whole registers.
Tridiagonal tridiagonalize(Matrix<double> A) {
  const Index n = A.cols(), height = A.rows();
  Tridiagonal T{Vector(n), Vector(n), Vector(n), {}};
  Matrix<double> room(height, 1);
  double* const w = room.data();
  for (Index j = 0; j + 1 < n; ++j) {
    double* const v = A.col(j);
    T.diagonal[j] = v[j];
    const double tau = T.taus[j] = make_reflection(v + j + 1, n - j - 1);
    T.off_diagonal[j] = v[j + 1];
    std::fill_n(v, j + 1, 0.0);
    v[j + 1] = 1;

    // y = τAv, w = y − (τ/2)(yᵀv)v, and A ← A − vwᵀ − wvᵀ. No rows above j + 1 are read again.
    const Index top = (j + 1) / L * L;
    room.fill(0);
    for (Index c = j + 1; c < n; ++c) {
      const double *const a = A.col(c), factor = tau * v[c];
      for (Index i = top; i < height; i += L) store(w + i, load(w + i) + load(a + i) * factor);
    }
    Pack<double> products{};
    for (Index i = top; i < height; i += L) products += load(w + i) * load(v + i);
    const double along = tau / 2 * sum_of_lanes<double, L>(products);
    for (Index i = top; i < height; i += L) store(w + i, load(w + i) - load(v + i) * along);
    for (Index c = j + 1; c < n; ++c) {
      double* const a = A.col(c);
      const double v_c = v[c], w_c = w[c];
      for (Index i = top; i < height; i += L)
        store(a + i, load(a + i) - (load(v + i) * w_c + load(w + i) * v_c));
    }
  }
  T.diagonal[n - 1] = A(n - 1, n - 1);
  T.reflections = std::move(A);
  return T;
}

struct Rotation {
  double cosine, sine;
};

// A sweep turns the planes (first, first + 1), …, (last − 1, last), in that order.
struct Sweep {
  Index first, last;
};

struct Rotations {
  std::vector<Sweep> sweeps;
  std::vector<Rotation> turns;  // those of all the sweeps
};

// One implicit QR step on the sweep's rows, with Wilkinson's shift.
void qr_step(double* d, double* e, Sweep sweep, std::vector<Rotation>& turns) {
  const auto [first, last] = sweep;
  const double half_gap = (d[last - 1] - d[last]) / 2, square = e[last - 1] * e[last - 1];
  const double root = std::copysign(std::sqrt(half_gap * half_gap + square), half_gap);
  const double shift = d[last] - square / (half_gap + root);

  turns.resize(turns.size() + (last - first));
  Rotation* const own = &turns[turns.size() - (last - first)];
  double x = d[first] - shift, bulge = e[first], above = d[first], between = e[first];
  for (Index i = first; i < last; ++i) {
    const double r = std::sqrt(x * x + bulge * bulge);
    const bool has_underflowed = r < 1e-145;
    const double c = has_underflowed ? 1 : x / r, s = has_underflowed ? 0 : bulge / r;
    const double t = (d[i + 1] - above) * s + 2 * between * c;
    own[i - first] = {c, s};
    if (i > first) e[i - 1] = r;
    d[i] = above + s * t;
    above = d[i + 1] - s * t;
    x = c * t - between;
    bulge = s * e[i + 1];
    between = c * e[i + 1];
  }
  d[last] = above;
  e[last - 1] = x;
}

// Leaves the eigenvalues on T's diagonal. T's largest entry is near 1.
Rotations diagonalize(Tridiagonal& T) {
  double *const d = T.diagonal.data(), *const e = T.off_diagonal.data();
  // Beside its own neighbours, so that the small values of a graded matrix keep their digits.
  const auto is_negligible = [&](Index i) {
    return std::abs(e[i]) <= 0x1p-54 * (std::abs(d[i]) + std::abs(d[i + 1])) + 0x1p-120;
  };
  const Index n = std::ssize(T.diagonal);
  std::vector<Sweep> sweeps;
  std::vector<Rotation> turns;
  turns.reserve(3 * n * n / 2);
  for (Index last = n - 1; last > 0;) {
    Index first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last)
      --last;
    else
      qr_step(d, e, sweeps.emplace_back(Sweep{first, last}), turns);
    // A value takes two sweeps on average. A NaN takes for ever.
    if (std::ssize(sweeps) > 30 * n) throw std::runtime_error("the QR iteration did not converge");
  }
  return {std::move(sweeps), std::move(turns)};
}

// The vectors are taken this many at a time, one in each lane of two registers.
constexpr Index group = 2 * L;

// Column i of Z holds entry i of each vector of a group.
void rotate_back(const Rotations& rotations, double* Z) {
  auto turn = rotations.turns.rbegin();
  for (auto sweep = rotations.sweeps.rbegin(); sweep != rotations.sweeps.rend(); ++sweep) {
    double* z = Z + sweep->last * group;
    Pack<double> lower[2] = {load(z), load(z + L)};
    for (Index i = sweep->last; i > sweep->first; --i) {
      const auto [c, s] = *turn++;
      z -= group;
      for (Index half = 0; half < 2; ++half) {
        const Pack<double> upper = load(z + half * L);
        store(z + group + half * L, upper * s + lower[half] * c);
        lower[half] = upper * c - lower[half] * s;
      }
    }
    for (Index half = 0; half < 2; ++half) store(z + half * L, lower[half]);
  }
}

void reflect_back(const Tridiagonal& T, double* Z) {
  const Index n = std::ssize(T.diagonal);
  for (Index j = n - 2; j >= 0; --j) {
    const double* const v = T.reflections.col(j);
    Pack<double> overlaps[2]{};
    for (Index i = j + 1; i < n; ++i)
      for (Index half = 0; half < 2; ++half)
        overlaps[half] += load(Z + i * group + half * L) * v[i];
    for (Pack<double>& overlap : overlaps) overlap *= T.taus[j];
    for (Index i = j + 1; i < n; ++i)
      for (Index half = 0; half < 2; ++half) {
        double* const z = Z + i * group + half * L;
        store(z, load(z) - overlaps[half] * v[i]);
      }
  }
}

}  // namespace

template <Isa isa>
Eigenpairs SmallEigenKernels<isa>::leading(Workers& workers, In<double> A,
                                           const std::function<Index(const Vector&)>& count) {
  const Index n = A.rows();
  if (n == 0) return {};
  double largest = 0x1p-1000;
  for (Index j = 0; j < n; ++j)
    for (Index i = j; i < n; ++i) largest = std::max(largest, std::abs(A(i, j)));
  const double unit = std::ldexp(1.0, std::ilogb(largest)), gain = 1 / unit;
  Matrix<double> whole(round_up(n, L), n);
  for (Index j = 0; j < n; ++j)
    for (Index i = j; i < n; ++i) whole(i, j) = whole(j, i) = A(i, j) * gain;

  Tridiagonal T = tridiagonalize(std::move(whole));
  const Rotations rotations = diagonalize(T);
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return T.diagonal[i]; });
  Vector values(n);
  for (Index i = 0; i < n; ++i) values[i] = T.diagonal[order[i]] * unit;

  auto V = Matrix<double>::uninitialized(n, std::min(count(values), n));
  workers.split(V.cols(), 12.0 * n * n * V.cols(), [&](Range vectors) {
    for (Index first = vectors.first; first < vectors.end(); first += group) {
      const Index width = std::min(group, vectors.end() - first);
      Matrix<double> Z(group, n);
      for (Index j = 0; j < width; ++j) Z(j, order[first + j]) = 1;
      rotate_back(rotations, Z.data());
      reflect_back(T, Z.data());
      copy(Z.row_range(0, width).t(), V.col_range(first, width));
    }
  });
  return {std::move(values), std::move(V)};
}

template struct SmallEigenKernels<this_isa>;

}  // namespace hebbpca
