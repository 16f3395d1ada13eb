// expect: asum axpy scal
#include "case.h"
#include <math.h>
int main(void) {
  float *x = floats(500, 1), *y = floats(500, 2), size = 0;
  for (int i = 0; i < 500; i++) size += fabs(x[i]);
  for (int i = 0; i < 500; i++) y[i] += 0.5 * x[i];
  for (int i = 0; i < 500; i++) y[i] *= 2.0;
  for (int i = 0; i < 500; i++) size += y[i] < 0 ? -y[i] : y[i];
  for (int i = 0; i < 500; i++) x[i] = (x[i] + 1e-9 - x[i]) * 1e9; /* zero if done in float */
  show_float(size); show_floats(x, 500); show_floats(y, 500);
}
