/* Loops in awkward places, in C89. */
#define _GNU_SOURCE
#define distance "a helper's word"
#include "case.h"
#include <math.h>
#include <string.h>

#define EACH(i, n) for (i = 0; i < n; i++)
#define x(i) x[(i) * 2]

typedef struct { int rows, columns; double *data; } matrix;

static double dangling(int use, int n, const double *x, double *y) {
  double sum = 0;
  int i;
  if (use)
    if (use > 1) for (i = 0; i < n; i++) sum += x[i] * y[i]; else sum = -1;
  else sum = 5;
  if (use == 3)
    for (i = 0; i < n; i++) y[i] *= 2; /* trailing */
  if (use == 2) /* remark */
    EACH(i, n) y[i] += 2 * x(i);
  return sum;
}

static double labels(int which, int n, double *y) {
  double sum = 0;
  int i = 0;
  switch (which) {
  case 0: for (i = 0; i < n; i++) sum += fabs(y[i]); break;
  default:
  again:
    do y[i] *= 0.5; while (++i < n);
    i = 0;
    if (--which) goto again;
  }
  for (i = 0; i < n; i++) y[i] *= 3; for (i = 0; i < n; i++) sum += fabs(y[i]);
  sum += 1; for (i = 0; i < n; i++) sum += y[i] * \
y[i]; return sum;
}

static void product(const matrix *a, const double *x, double *y, double *z, double scale) {
  int i, j;
#pragma GCC unroll 2
  for (i = 0; i < a->rows; i++) {
    double sum = 0;
    for (j = 0; j < a->columns; j++) sum += a->data[i * a->columns + j] * x[j];
    y[i] = sqrt(fabs(sum));
    z[i] += scale;
  }
}

static void over_rows(int n, double **a, double **c) {
  int i, j, k;
  if (n)
    for (i = 0; i < n; i++)
      for (k = 0; k < n; k++)
        for (j = 0; j < n; j++) c[i][j] += a[i][k] * a[k][j];
}

int main(void) {
  double *x = doubles(9999, 1), *y = doubles(9999, 2), *a[70], *c[70];
  matrix m;
  int i;
  m.rows = 40, m.columns = 50, m.data = x;
  for (i = 0; i < 4; i++) show_double(dangling(i, 200, x, y)), show_double(labels(i, 200, y));
  product(&m, x + 3000, y, y + 100, 2);
  for (i = 0; i < 70; i++) a[i] = x + i * 3 % 70 * 71, c[i] = y + i * 3 % 70 * 72;
  over_rows(70, a, c);
  show_doubles(y, 300);
  c[1] = c[0];
  over_rows(70, a, c);
  show_doubles(y, 300);
  show_int(strchrnul(distance, '?')[0]);
  return 0;
}
