#include "linalg/blas.hpp"

#include <cblas.h>

#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "linalg/blas_lease.hpp"

#ifdef HEBBPCA_BUNDLED_BLAS
#define BLAS(name) scipy_##name
#else
#define BLAS(name) name
#endif

// Declared here, since lapacke.h does not compile in scipy-openblas32's wheels for Windows.
extern "C" {
int BLAS(LAPACKE_dlarfg)(int n, double* alpha, double* x, int incx, double* tau);
int BLAS(LAPACKE_dpotrf)(int layout, char uplo, int n, double* a, int lda);
int BLAS(LAPACKE_dsyevd)(int layout, char jobz, char uplo, int n, double* a, int lda, double* w);
int BLAS(LAPACKE_dtrtri)(int layout, char uplo, char diag, int n, double* a, int lda);
}

namespace hebbpca {
namespace {

constexpr int LAPACK_COL_MAJOR = 102, LAPACK_WORK_MEMORY_ERROR = -1010;

// Our workers own the parallelism. threadpoolctl can raise the count at any time.
void keep_single_threaded() {
#ifdef HEBBPCA_BUNDLED_BLAS
  if (scipy_openblas_get_num_threads() != 1) scipy_openblas_set_num_threads(1);
#endif
}

int narrow(Index size) {
  if (!std::in_range<int>(size))
    throw std::length_error("a dimension of " + std::to_string(size) +
                            " is past the 32-bit limit of BLAS");
  return static_cast<int>(size);
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void check_lapack(int info, const char* routine) {
  if (info == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  if (info != 0)
    throw std::runtime_error(std::string(routine) + " failed with code " + std::to_string(info));
}

// A view as column-major BLAS sees it.
struct Layout {
  CBLAS_TRANSPOSE transpose;
  int leading;
};

template <class T>
bool is_column_major(View<T> A) {
  return (A.row_stride() == 1 || A.rows() <= 1) && (A.col_stride() >= A.rows() || A.cols() <= 1);
}

template <class T>
Layout layout_of(View<T> A) {
  const bool as_is = is_column_major(A);
  if (!as_is) A = A.t();
  require(is_column_major(A), "BLAS needs contiguous rows or columns");
  return {as_is ? CblasNoTrans : CblasTrans,
          narrow(std::max<Index>(A.cols() > 1 ? A.col_stride() : A.rows(), 1))};
}

template <class T, class Single, class Double>
auto by_type(Single single, Double twice) {
  keep_single_threaded();
  if constexpr (std::is_same_v<T, float>)
    return single;
  else
    return twice;
}

Eigenpairs largest_first(Vector values, Matrix<double> V) {
  std::ranges::reverse(values);
  for (Index j = 0; j < V.cols() / 2; ++j)
    std::swap_ranges(V.col(j), V.col(j) + V.rows(), V.col(V.cols() - 1 - j));
  return {std::move(values), std::move(V)};
}

template <class T>
void gemm(In<T> A, In<T> B, View<T> C, double alpha, double beta) {
  require(A.rows() == C.rows() && A.cols() == B.rows() && B.cols() == C.cols(),
          "multiply: shapes differ");
  if (!is_column_major(C)) {  // Cᵀ = BᵀAᵀ
    A = std::exchange(B, A.t()).t();
    C = C.t();
  }
  const Layout a = layout_of(A), b = layout_of(B), c = layout_of(C);
  const BlasLease lease(2.0 * C.rows() * C.cols() * A.cols() * (std::min(C.rows(), C.cols()) > 1));
  by_type<T>(BLAS(cblas_sgemm), BLAS(cblas_dgemm))(
      CblasColMajor, a.transpose, b.transpose, narrow(C.rows()), narrow(C.cols()), narrow(A.cols()),
      alpha, A.data(), a.leading, B.data(), b.leading, beta, C.data(), c.leading);
}

template <class T>
void syrk(In<T> A, View<T> C, double beta) {
  require(A.cols() == C.rows() && C.rows() == C.cols(), "lower_gram: shapes differ");
  const Layout a = layout_of(A.t()), c = layout_of(C);
  const BlasLease lease(1.0 * C.rows() * C.cols() * A.rows());
  by_type<T>(BLAS(cblas_ssyrk), BLAS(cblas_dsyrk))(
      CblasColMajor, c.transpose == CblasNoTrans ? CblasLower : CblasUpper, a.transpose,
      narrow(C.rows()), narrow(A.rows()), 1, A.data(), a.leading, beta, C.data(), c.leading);
}

}  // namespace

void multiply(In<float> A, In<float> B, View<float> C, double alpha, double beta) {
  gemm(A, B, C, alpha, beta);
}

void multiply(In<double> A, In<double> B, View<double> C, double alpha, double beta) {
  gemm(A, B, C, alpha, beta);
}

void lower_gram(In<float> A, View<float> C, double beta) { syrk(A, C, beta); }

void lower_gram(In<double> A, View<double> C, double beta) { syrk(A, C, beta); }

template <class T>
T dot(const T* x, const T* y, Index size) {
  return by_type<T>(BLAS(cblas_sdot), BLAS(cblas_ddot))(narrow(size), x, 1, y, 1);
}

template <class T>
T norm(const T* x, Index size) {
  return by_type<T>(BLAS(cblas_snrm2), BLAS(cblas_dnrm2))(narrow(size), x, 1);
}

bool invert_cholesky_factor(Matrix<double>& G) {
  keep_single_threaded();
  const int n = narrow(G.rows()), leading = std::max(n, 1);
  const BlasLease lease(0);
  const int info = BLAS(LAPACKE_dpotrf)(LAPACK_COL_MAJOR, 'L', n, G.data(), leading);
  if (info > 0) return false;
  check_lapack(info, "dpotrf");
  check_lapack(BLAS(LAPACKE_dtrtri)(LAPACK_COL_MAJOR, 'L', 'N', n, G.data(), leading), "dtrtri");
  for (Index j = 1; j < n; ++j) std::fill_n(G.col(j), j, 0.0);
  return true;
}

Eigenpairs symmetric_eigenpairs(Matrix<double> A) {
  keep_single_threaded();
  const int n = narrow(A.rows());
  narrow(1 + 6 * A.rows() + 2 * A.size());  // dsyevd's workspace
  Vector values(n);
  const BlasLease lease(0);
  check_lapack(
      BLAS(LAPACKE_dsyevd)(LAPACK_COL_MAJOR, 'V', 'L', n, A.data(), std::max(n, 1), values.data()),
      "dsyevd");
  return largest_first(std::move(values), std::move(A));
}

double make_reflection(double* x, Index size) {
  double tau = 0;
  check_lapack(BLAS(LAPACKE_dlarfg)(narrow(size), x, x + 1, 1, &tau), "dlarfg");
  return tau;
}

template float dot(const float*, const float*, Index);
template double dot(const double*, const double*, Index);
template float norm(const float*, Index);
template double norm(const double*, Index);

}  // namespace hebbpca
