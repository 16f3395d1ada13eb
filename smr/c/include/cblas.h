/* The part of the C interface to BLAS that rules can call, so that building them needs no BLAS. */
#ifndef CBLAS_H
#define CBLAS_H

typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor } CBLAS_ORDER, CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight } CBLAS_SIDE;

/* A vector is followed by its stride, and a matrix by its leading dimension. T is the type of the
   elements, S that of a scalar, which is passed by address if it is complex, and R that of their parts. */
#define SMR_ROUTINES(p, T, S) \
  void cblas_##p##axpy(int n, S alpha, const T *x, int, T *y, int); \
  void cblas_##p##scal(int n, S alpha, T *x, int); \
  void cblas_##p##copy(int n, const T *x, int, T *y, int); \
  void cblas_##p##swap(int n, T *x, int, T *y, int); \
  void cblas_##p##gemv(CBLAS_ORDER, CBLAS_TRANSPOSE, int m, int n, S alpha, const T *a, int, const T *x, int, S beta, T *y, int); \
  void cblas_##p##trmv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n, const T *a, int, T *x, int); \
  void cblas_##p##trsv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n, const T *a, int, T *x, int); \
  void cblas_##p##gemm(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int m, int n, int k, S alpha, const T *a, int, const T *b, int, S beta, T *c, int); \
  void cblas_##p##symm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, int m, int n, S alpha, const T *a, int, const T *b, int, S beta, T *c, int); \
  void cblas_##p##syrk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, S alpha, const T *a, int, S beta, T *c, int); \
  void cblas_##p##syr2k(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, S alpha, const T *a, int, const T *b, int, S beta, T *c, int); \
  void cblas_##p##trmm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int m, int n, S alpha, const T *a, int, T *b, int); \
  void cblas_##p##trsm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int m, int n, S alpha, const T *a, int, T *b, int);

#define SMR_REAL_ROUTINES(p, T) \
  SMR_ROUTINES(p, T, T) \
  T cblas_##p##dot(int n, const T *x, int, const T *y, int); \
  T cblas_##p##asum(int n, const T *x, int); \
  T cblas_##p##nrm2(int n, const T *x, int); \
  void cblas_##p##rot(int n, T *x, int, T *y, int, T c, T s); \
  void cblas_##p##ger(CBLAS_ORDER, int m, int n, T alpha, const T *x, int, const T *y, int, T *a, int); \
  void cblas_##p##symv(CBLAS_ORDER, CBLAS_UPLO, int n, T alpha, const T *a, int, const T *x, int, T beta, T *y, int); \
  void cblas_##p##syr(CBLAS_ORDER, CBLAS_UPLO, int n, T alpha, const T *x, int, T *a, int);

#define SMR_COMPLEX_ROUTINES(p, r, R) \
  SMR_ROUTINES(p, void, const void *) \
  void cblas_##p##dotu_sub(int n, const void *x, int, const void *y, int, void *result); \
  void cblas_##p##dotc_sub(int n, const void *x, int, const void *y, int, void *result); \
  R cblas_##r##p##asum(int n, const void *x, int); \
  R cblas_##r##p##nrm2(int n, const void *x, int); \
  void cblas_##p##r##scal(int n, R alpha, void *x, int); \
  void cblas_##p##r##rot(int n, void *x, int, void *y, int, R c, R s); \
  void cblas_##p##geru(CBLAS_ORDER, int m, int n, const void *alpha, const void *x, int, const void *y, int, void *a, int); \
  void cblas_##p##gerc(CBLAS_ORDER, int m, int n, const void *alpha, const void *x, int, const void *y, int, void *a, int); \
  void cblas_##p##hemv(CBLAS_ORDER, CBLAS_UPLO, int n, const void *alpha, const void *a, int, const void *x, int, const void *beta, void *y, int); \
  void cblas_##p##her(CBLAS_ORDER, CBLAS_UPLO, int n, R alpha, const void *x, int, void *a, int); \
  void cblas_##p##hemm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, int m, int n, const void *alpha, const void *a, int, const void *b, int, const void *beta, void *c, int); \
  void cblas_##p##herk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, R alpha, const void *a, int, R beta, void *c, int); \
  void cblas_##p##her2k(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, const void *alpha, const void *a, int, const void *b, int, R beta, void *c, int);

SMR_REAL_ROUTINES(s, float)
SMR_REAL_ROUTINES(d, double)
SMR_COMPLEX_ROUTINES(c, s, float)
SMR_COMPLEX_ROUTINES(z, d, double)
#undef SMR_ROUTINES
#undef SMR_REAL_ROUTINES
#undef SMR_COMPLEX_ROUTINES

#endif
