/* KERNEL(name, routine) says what the kernel must call on its first input: `any` if that is free. */
#include <math.h>
#include <stddef.h>
#define KERNEL(name, routine) \
  void name(int m, int n, int k, int ld, int tile, double alpha, double *a, double *b, double *c, double *x, double *y)
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define A(i, j) a[(i) * ld + (j)]
#define B(i, j) b[(i) * ld + (j)]
#define C(i, j) c[(i) * ld + (j)]
