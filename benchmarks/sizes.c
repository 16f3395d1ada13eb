/* Small kernels, which sizes.py builds with and without smr-cc. The sizes are not known to the compiler.
   IS_FLOAT and IS_COMPLEX choose the type of the elements. */
#include <complex.h>
#include <math.h>
#include <time.h>

#if IS_FLOAT
#define REAL float
#define MATH(name) name##f
#else
#define REAL double
#define MATH(name) name
#endif

#if IS_COMPLEX
typedef REAL complex T;
#define CONJUGATE(x) MATH(conj)(x)
#define REAL_PART(x) MATH(creal)(x)
#define MAGNITUDE(x) (MATH(fabs)(MATH(creal)(x)) + MATH(fabs)(MATH(cimag)(x)))
#define SQUARE(x) (MATH(creal)(x) * MATH(creal)(x) + MATH(cimag)(x) * MATH(cimag)(x))
#else
typedef REAL T;
#define CONJUGATE(x) (x)
#define REAL_PART(x) (x)
#define MAGNITUDE(x) MATH(fabs)(x)
#define SQUARE(x) ((x) * (x))
#endif

#define KERNEL(name) __attribute__((noipa)) void name(int n, T alpha, T *a, const T *b, T *c)

KERNEL(dot) {
  T sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  c[0] = sum;
}

KERNEL(asum) {
  REAL sum = 0;
  for (int i = 0; i < n; i++) sum += MAGNITUDE(a[i]);
  c[0] = sum;
}

KERNEL(sum_of_squares) {
  REAL sum = 0;
  for (int i = 0; i < n; i++) sum += SQUARE(a[i]);
  c[0] = sum;
}

KERNEL(axpy) {
  for (int i = 0; i < n; i++) c[i] += alpha * a[i];
}

KERNEL(scal) {
  for (int i = 0; i < n; i++) c[i] *= alpha;
}

KERNEL(copy) {
  for (int i = 0; i < n; i++) c[i] = a[i];
}

KERNEL(swap) {
  for (int i = 0; i < n; i++) {
    T kept = a[i];
    a[i] = c[i];
    c[i] = kept;
  }
}

KERNEL(rot) {
  REAL cosine = 0.6, sine = 0.8;
  for (int i = 0; i < n; i++) {
    T kept = cosine * a[i] + sine * c[i];
    c[i] = cosine * c[i] - sine * a[i];
    a[i] = kept;
  }
}

KERNEL(gemv) {
  for (int i = 0; i < n; i++) {
    T sum = 0;
    for (int j = 0; j < n; j++) sum += a[i * n + j] * b[j];
    c[i] = sum;
  }
}

KERNEL(ger) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[i * n + j] += alpha * a[i] * b[j];
}

/* With complex numbers, this and syr are the Hermitian routines. */
KERNEL(symv) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      c[i] += a[i * n + j] * b[j];
      c[j] += CONJUGATE(a[i * n + j]) * b[i];
    }
    c[i] += REAL_PART(a[i * n + i]) * b[i];
  }
}

KERNEL(syr) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) c[i * n + j] += a[i] * CONJUGATE(a[j]);
}

KERNEL(trmv) {
  for (int i = 0; i < n; i++) {
    T sum = a[i * n + i] * c[i];
    for (int j = i + 1; j < n; j++) sum += a[i * n + j] * c[j];
    c[i] = sum;
  }
}

KERNEL(trsv) {
  for (int i = 0; i < n; i++) {
    T rest = c[i];
    for (int j = 0; j < i; j++) rest -= a[i * n + j] * c[j];
    c[i] = rest / a[i * n + i];
  }
}

KERNEL(gemm) {
  for (int i = 0; i < n; i++)
    for (int p = 0; p < n; p++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

KERNEL(symm) {
  for (int i = 0; i < n; i++) {
    for (int p = 0; p < i; p++)
      for (int j = 0; j < n; j++) {
        c[i * n + j] += a[i * n + p] * b[p * n + j];
        c[p * n + j] += a[i * n + p] * b[i * n + j];
      }
    for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + i] * b[i * n + j];
  }
}

KERNEL(syrk) {
  for (int p = 0; p < n; p++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j <= i; j++) c[i * n + j] += a[p * n + i] * a[p * n + j];
}

KERNEL(syr2k) {
  for (int p = 0; p < n; p++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j <= i; j++) c[i * n + j] += a[p * n + i] * b[p * n + j] + b[p * n + i] * a[p * n + j];
}

KERNEL(trmm) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i * n + j] *= a[i * n + i];
    for (int p = i + 1; p < n; p++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + p] * c[p * n + j];
  }
}

KERNEL(trsm) {
  for (int i = 0; i < n; i++) {
    for (int p = 0; p < i; p++)
      for (int j = 0; j < n; j++) c[i * n + j] -= a[i * n + p] * c[p * n + j];
    for (int j = 0; j < n; j++) c[i * n + j] /= a[i * n + i];
  }
}

/* With a factor of -1, repeated calls neither overflow nor underflow. */
double seconds_per_call(__typeof__(dot) *kernel, int calls, int n, T *a, const T *b, T *c) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int call = 0; call < calls; call++) kernel(n, -1, a, b, c);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9) / calls;
}
