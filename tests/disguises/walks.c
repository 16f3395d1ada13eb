#include "kernel.h"

KERNEL(until_the_end_pointer, gemv) {
  double *end = x + n;
  FOR(i, m) {
    const double *row = &A(i, 0);
    for (double *p = x; p != end; p++) y[i] += *row++ * *p;
  }
}
KERNEL(pointers_used_afterwards, axpy) {
  double *from = x, *to = y;
  while (from < x + n) *to++ += alpha * *from++;
  *to = *from + (to - y);
}
KERNEL(test_at_the_bottom, gemm) {
  int i = 0;
  do {
    int j = 0;
    do {
      int p = 0;
      do C(i, j) += A(i, p) * B(p, j); while (++p < k);
    } while (++j < n);
  } while (++i < m);
  y[0] = i;
}
KERNEL(two_limits, dot) {
  double sum = 0;
  int i;
  for (i = 0; i < n && i < k; i++) sum += x[i] * y[i];
  y[0] = sum + i;
}
KERNEL(last_sum_used_afterwards, gemm) {
  double sum = -1;
  int i, j = -1, p = -1;
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      for (sum = 0, p = 0; p < k; p++) sum += A(i, p) * B(p, j);
      C(i, j) = alpha * sum + C(i, j);
    }
  y[0] = sum, y[1] = i, y[2] = j, y[3] = p;
}
KERNEL(index_after_a_triangle, syrk) {
  int i, j = -1;
  for (i = 0; i < n; i++)
    for (j = i; j < n; j++) FOR(p, k) C(i, j) += A(i, p) * A(j, p);
  y[0] = i, y[1] = j;
}
KERNEL(indices_that_read_each_other, axpy) {
  int i = 1, j = 2;
  for (; i + j < 2 * n; i++, j++) y[i] += alpha * x[j];
  c[0] = i, c[1] = j;
}
KERNEL(blocks_of_one_matrix, gemm) {
  for (int i = 30; i < m; i++)
    for (int j = 30; j < n; j++) {
      double sum = 0;
      FOR(p, 30) sum += A(i, p) * A(p, j);
      A(i, j) -= sum;
    }
}
KERNEL(blocks_that_share_a_column, any) {
  for (int i = 30; i < m; i++)
    for (int j = 29; j < n; j++) {
      double sum = 0;
      FOR(p, 30) sum += A(i, p) * A(p, j);
      A(i, j) -= sum;
    }
}
