// Loops that are nearly BLAS. Try: smr scan --explain examples/misses.c
#include <math.h>

void log_step(int step);

void magnitudes(int m, int n, int p, int lda, const double *A, const double *B, double *C) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < p; k++)
        C[i * n + j] += fabs(A[i * lda + k]) * B[k * n + j];
}

void logged(int m, int n, const double *A, const double *x, double *y) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      y[i] += A[i * n + j] * x[j];
      log_step(j);
    }
}

double gathered(int n, const int *index, const double *x, const double *y) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[index[i]] * y[i];
  return sum;
}

void normalise(int n, float total, float *x) {
  for (int i = 0; i < n; i++)
    x[i] /= total;
}

void clear(int n, float *x) {
  for (int i = 0; i < n; i++)
    x[i] = 0;
}
