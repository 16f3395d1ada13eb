// expect: gemm dot
#include "case.h"
void multiply(int n, const double *a, const double *b, double *c) {
  int i = 7, j, k;
  double s;
  if (n < 1) goto out;
  for (int i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      s = 0;
      for (k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
out:
  show_int(i);
}
double again(int n, const double *x) {
  int i = 0, rounds = 0;
  double s = 0, c = 7;
top:
  show_int(i);
  if (rounds++) return s + c;
  for (i = 0; i < n; i++) s += x[i] * x[i];
  for (int j = 0; j < n; j++) { static const double c = 2; s += c * x[j] * x[j]; }
  goto top;
}
int main(void) {
  double *c = doubles(6400, 3);
  multiply(80, doubles(6400, 1), doubles(6400, 2), c);
  show_doubles(c, 6400); show_double(again(500, c));
}
