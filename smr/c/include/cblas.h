/* The part of the C interface to BLAS that rules can call, so that building them needs no BLAS. */
#ifndef CBLAS_H
#define CBLAS_H

typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor } CBLAS_ORDER, CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight } CBLAS_SIDE;

/* A vector is followed by its stride, and a matrix by its leading dimension. */
#define SMR_REAL_ROUTINES(p, T) \
  T cblas_##p##dot(int n, const T *x, int, const T *y, int); \
  T cblas_##p##asum(int n, const T *x, int); \
  T cblas_##p##nrm2(int n, const T *x, int); \
  void cblas_##p##axpy(int n, T alpha, const T *x, int, T *y, int); \
  void cblas_##p##scal(int n, T alpha, T *x, int); \
  void cblas_##p##copy(int n, const T *x, int, T *y, int); \
  void cblas_##p##swap(int n, T *x, int, T *y, int); \
  void cblas_##p##rot(int n, T *x, int, T *y, int, T c, T s); \
  void cblas_##p##gemv(CBLAS_ORDER, CBLAS_TRANSPOSE, int m, int n, T alpha, const T *a, int, const T *x, int, T beta, T *y, int); \
  void cblas_##p##ger(CBLAS_ORDER, int m, int n, T alpha, const T *x, int, const T *y, int, T *a, int); \
  void cblas_##p##symv(CBLAS_ORDER, CBLAS_UPLO, int n, T alpha, const T *a, int, const T *x, int, T beta, T *y, int); \
  void cblas_##p##syr(CBLAS_ORDER, CBLAS_UPLO, int n, T alpha, const T *x, int, T *a, int); \
  void cblas_##p##trmv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n, const T *a, int, T *x, int); \
  void cblas_##p##trsv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n, const T *a, int, T *x, int); \
  void cblas_##p##gemm(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int m, int n, int k, T alpha, const T *a, int, const T *b, int, T beta, T *c, int); \
  void cblas_##p##symm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, int m, int n, T alpha, const T *a, int, const T *b, int, T beta, T *c, int); \
  void cblas_##p##syrk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, T alpha, const T *a, int, T beta, T *c, int); \
  void cblas_##p##syr2k(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, T alpha, const T *a, int, const T *b, int, T beta, T *c, int); \
  void cblas_##p##trmm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int m, int n, T alpha, const T *a, int, T *b, int); \
  void cblas_##p##trsm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int m, int n, T alpha, const T *a, int, T *b, int);

SMR_REAL_ROUTINES(s, float)
SMR_REAL_ROUTINES(d, double)
#undef SMR_REAL_ROUTINES

#endif
