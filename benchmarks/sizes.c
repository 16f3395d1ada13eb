/* Small kernels, which sizes.py builds with and without smr-cc. The sizes are not known to the compiler. */
#include <time.h>

#define KERNEL(name) \
  __attribute__((noipa)) void name(int n, double alpha, const double *a, const double *b, double *c)

KERNEL(dot) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  c[0] = sum;
}

KERNEL(axpy) {
  for (int i = 0; i < n; i++) c[i] += alpha * a[i];
}

KERNEL(gemv) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += a[i * n + j] * b[j];
    c[i] = sum;
  }
}

KERNEL(gemm) {
  for (int i = 0; i < n; i++)
    for (int p = 0; p < n; p++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

double seconds_per_call(__typeof__(dot) *kernel, int calls, int n, const double *a, const double *b, double *c) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int call = 0; call < calls; call++) kernel(n, 0.5, a, b, c);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9) / calls;
}
