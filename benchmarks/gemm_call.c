/* c = a * b as one would write it by hand. DGEMM is the library's name for cblas_dgemm. */

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

void DGEMM(int order, int transa, int transb, int m, int n, int k, double alpha, const double *a,
           int lda, const double *b, int ldb, double beta, double *c, int ldc);

void call(const double *a, const double *b, double *c) {
  DGEMM(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, M, N, K, 1, a, K, b, N, 0, c, N);
}
