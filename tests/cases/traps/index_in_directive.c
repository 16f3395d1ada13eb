// expect: scal
// flags: -fopenmp
#include "case.h"
int main(void) {
  double *x = doubles(100, 1);
  int i = 0, threads = 0;
  for (i = 0; i < 100; i++) x[i] *= 3;
#pragma omp parallel num_threads(i == 100 ? 3 : 1) reduction(+ : threads)
  threads++;
  show_doubles(x, 100); show_int(threads);
}
