// expect: axpy dot|gemv
#include "case.h"
void clamp(int n, const double *x, double *y, double *z, double *hits) {
  for (int i = 0; i < n; i++) {
    y[i] += 2 * x[i];
    double t = x[i];
    if (t < 0) { t = 0; hits[i] = 1; }
    z[i] = t;
  }
}
void last_column(int n, const double *a, const double *b, double *c, double *last) {
  for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < n; j++) {
      s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
    last[i] = s;
  }
}
void carried(int n, const double *x, double *y, double *z) {
  for (int round = 0; round < 2; round++) {
    double previous;
    for (int i = 0; i < n; i++) {
      y[i] += x[i];
      if (i > 0) z[i] = previous;
      previous = x[i];
    }
  }
}
int main(void) {
  double *x = doubles(6400, 1), *y = doubles(6400, 2), *z = doubles(6400, 3), *w = doubles(6400, 4);
  clamp(100, x, y, z, w);
  last_column(80, x, y, w, z + 100);
  carried(100, x, y, z + 200);
  show_doubles(y, 100); show_doubles(z, 300); show_doubles(w, 6400);
}
