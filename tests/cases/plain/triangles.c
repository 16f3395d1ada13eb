// expect: syr syrk syr2k
#include "case.h"
#include <math.h>
void outer(int n, const float *x, float *a, int ld) {
  for (int j = 0; j < n; j++)
    for (int i = j; i < n; i++) a[i * ld + j] -= x[i] * x[j];
}
void gram(int n, int k, const double *a, int lda, double *c, int ldc) {
  for (int p = 0; p < k; p++)
    for (int i = 0; i < n; i++)
      for (int j = i; j < n; j++) c[i * ldc + j] += a[p * lda + i] * a[p * lda + j];
}
void two(int n, int k, const double *a, const double *b, double *c, int ldc) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double total = 0;
      for (int p = 0; p < k; p++) total += a[i * k + p] * b[j * k + p] + b[i * k + p] * a[j * k + p];
      c[i * ldc + j] = 0.5 * c[i * ldc + j] + 3 * total;
    }
}
void without_diagonal(int n, int k, const double *a, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      for (int p = 0; p < k; p++) c[i * n + j] += a[i * k + p] * a[j * k + p];
}
int main(void) {
  float *f = floats(200 * 210, 1);
  outer(200, floats(200, 2), f, 210);
  show_floats(f, 200 * 210);
  double *c = doubles(20000, 3), *a = doubles(8000, 4);
  gram(70, 41, c + 69 * 75 + 70, 72, c, 75); /* adjacent */
  gram(70, 41, c + 69 * 75 + 69, 72, c, 75); /* the last element shared */
  two(70, 41, a, a + 4000, c + 10000, 75);
  without_diagonal(70, 41, a, c);
  a[5] = NAN, a[41 + 5] = 0;
  two(70, 41, a, a + 4000, c + 10000, 75);
  show_doubles(c, 20000);
}
