// Under -DOTHER, declarations far from each nest change its meaning.
extern "C" {
#include "case.h"
}
#ifdef OTHER
#define STEP 2
#define SHARED &
#else
#define STEP 1
#define SHARED
#endif

static int at(int i, int step = STEP);
static int at(int i, int step) { return i * step; }

static double by_default(int n, const double *x) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[at(i)] * x[i];
  return sum;
}

static void scale(int n, double SHARED factor, double *x) {
  for (int i = 0; i < n; i++) x[i] *= factor;
}

template <class T> void add(int n, const T *x, T *y) {
  for (int i = 0; i < n; i++) y[i] += 2 * x[i];
}

int main() {
  double *x = doubles(400, 1);
  show_double(by_default(200, x));
  scale(99, x[5], x), add(99, x, x + 99), show_doubles(x, 200);
}
