// expect: same
/* Nests on which a step of the normaliser must hold back. */
#include "case.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
void factor_of_each_tile(int n, int tiles, double *w, double *x, double *y) {
  for (int t = 0; t < tiles; t++) {
    double scale = w[t];
    for (int i = t * 64; i < MIN(t * 64 + 64, n); i++) y[i] += scale * x[i];
  }
}
void bound_that_follows_the_tile(int n, int k, double *a, double *b, double *c) {
  for (int i0 = 0; i0 < n; i0 += 16)
    for (int j = 0; j < i0; j++)
      for (int i = i0; i < MIN(i0 + 16, n); i++)
        for (int p = 0; p < k; p++) c[i * 100 + j] += a[i * 100 + p] * b[p * 100 + j];
}
void two_sizes_of_tile(int n, int tiles, double *a, double *x, double *y) {
  for (int t = 0; t < tiles; t++) {
    for (int i = t * 32; i < MIN(t * 32 + 32, n); i++) x[i] += 2 * a[i];
    for (int i = t * 64; i < MIN(t * 64 + 64, n); i++) y[i] += 3 * x[i];
  }
}
double last_sum_of_an_empty_range(int n, int m, int p, double *a, double *x, double *b, double *y, double *c) {
  double s = 0;
  for (int i = 0; i < n; i++) {
    s = 0;
    for (int j = i; j < m; j++) s += a[j] * x[j];
    for (int j = m; j < p; j++) s += a[j] * x[j];
    y[i] = s;
    for (int j = 0; j < p; j++) c[i] += b[i * p + j] * x[j];
  }
  return s;
}
void reads_that_seem_to_cancel(int m, int n, int *top, double *a, double *x, double *y) {
  for (int i = 0; i < m; i++) {
    int before = *top;
    *top += 2;
    int grown = *top - before;
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j + grown];
  }
}
void quotient_in_an_empty_tile(int tiles, int m, int total, double *a, double *x, double *y) {
  for (int t = 0; t < tiles; t++)
    for (int i = t * 16; i < MIN(t * 16 + 16, m); i++)
      for (int j = 0; j < total / m; j++) y[i] += a[i * 100 + j] * x[j];
}
void quotient_in_two_empty_halves(int reps, int h, int m, int total, double *a, double *x, double *y) {
  for (int r = 0; r < reps; r++) {
    for (int i = 0; i < h; i++)
      for (int j = 0; j < total / m; j++) y[i] += a[i * 100 + j] * x[j];
    for (int i = h; i < m; i++)
      for (int j = 0; j < total / m; j++) y[i] += a[i * 100 + j] * x[j];
  }
}
void pointer_in_an_arm_not_taken(unsigned m, unsigned n, unsigned *skip, double *a, double *x, double *y) {
  for (unsigned i = 0; i < m; i++)
    for (unsigned j = 0; j < n; j++) {
      unsigned k = j < 80 ? j : j + *skip;
      y[i] += a[i * n + j] * x[k];
    }
}
void widened_on_purpose(int n, float *p, float *q, float *r, float *e, float *u, float *v) {
  for (int i = 0; i < n; i++) {
    e[i] = (double)p[i] * p[i] - (double)q[i] * r[i];
    u[i] += 2 * v[i];
  }
}
void quotient_under_a_test(int m, int n, int d, double *a, double *x, double *y, double *c) {
  for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
    if (d != 0)
      for (int j = 0; j < n / d; j++)
        if (j > i) c[i] += a[i * n + j] * x[j];
  }
}
int main(void) {
  double *a = doubles(20000, 1), *b = doubles(20000, 2), *c = doubles(8000, 3), *x = doubles(300, 4), *y = doubles(300, 5);
  volatile int zero = 0;
  unsigned *volatile nothing = 0;
  int top = 0;
  factor_of_each_tile(250, 4, a, x, y);
  bound_that_follows_the_tile(70, 80, a, b, c);
  two_sizes_of_tile(250, 8, a, x, y);
  show_double(last_sum_of_an_empty_range(40, 10, 200, a, x, b, y, c));
  reads_that_seem_to_cancel(40, 100, &top, a, x, y);
  quotient_in_an_empty_tile(4, zero, 0, a, x, y);
  quotient_in_two_empty_halves(2, zero, zero, 0, a, x, y);
  pointer_in_an_arm_not_taken(40, 70, nothing, a, x, y);
  quotient_under_a_test(40, 100, zero, a, x, y, c);
  float *p = floats(600, 6);
  for (int i = 0; i < 100; i++) p[i] = 4097, p[100 + i] = 4096, p[200 + i] = 4098;
  widened_on_purpose(100, p, p + 100, p + 200, p + 300, p + 400, p + 500);
  show_doubles(c, 8000), show_doubles(x, 300), show_doubles(y, 300), show_floats(p, 600);
}
