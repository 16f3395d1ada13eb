// expect: gemm dot
#include "case.h"
#include <math.h>
void multiply(unsigned m, unsigned n, unsigned k, double alpha, const double *a, const double *b, double beta, double *c) {
  unsigned i, j, p;
  register double total;
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      for (total = 0, p = 0; p < k; p++) total += *(a + i * k + p) * *(b + p * n + j);
      c[i * n + j] *= beta;
      c[i * n + j] += alpha * total;
    }
}
int main(void) {
  double *c = doubles(67 * 83, 3), squares = 0;
  multiply(67, 83, 59, 1.5, doubles(67 * 59, 1), doubles(59 * 83, 2), 0.5, c);
  for (int i = 0; i < 67 * 83; i++) squares += pow(c[i], 2);
  show_doubles(c, 67 * 83); show_double(squares);
}
