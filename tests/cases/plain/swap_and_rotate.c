// expect: swap rot
#include "case.h"
void pivot(int n, int ld, double *a, int p, int q) {
  double kept;
  for (int j = 0; j < n; j++) { kept = a[p * ld + j]; a[p * ld + j] = a[q * ld + j]; a[q * ld + j] = kept; }
}
void givens(int n, double *u, double *v, double c, double s) {
  for (int j = 0; j < n; j++) {
    double x = u[j], y = v[j];
    u[j] = c * x - s * y;
    v[j] = s * x + c * y;
  }
}
int main(void) {
  double *a = doubles(3 * 610, 1);
  pivot(601, 610, a, 0, 2); pivot(601, 610, a, 1, 1);
  givens(601, a + 1220, a + 610, 0.6, 0.8); givens(601, a, a + 1, 0.6, 0.8);
  show_doubles(a, 3 * 610);
}
