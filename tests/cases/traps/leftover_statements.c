// expect: gemv
#include "case.h"
#define LOG(x)
struct row { double data[100]; };
int main(void) {
  double *a = doubles(10000, 1), *x = doubles(100, 2);
  struct row y = {{0}};
  int order[100];
  _Bool odd = 1;
  for (int i = 0; i < 100; i++) {
    for (int j = 0; j < 100; j++) (&y)->data[i] += a[i * 100 + j] * x[j];
    if (x[i] > 0) { LOG(i); }
    order[i] = (x[i] > 0) > (a[i] > 0);
    unsigned char count = 0;
    for (int j = 0; j < 2; j++) count += 128;
    odd = count;
  }
  show_doubles(y.data, 100); show_int(odd);
  for (int i = 0; i < 100; i++) show_int(order[i]);
}
