/* Under -DOTHER, code that the fix never saw bears on each nest. It is C and C++. */
#ifdef __cplusplus
extern "C" {
#endif
#include "case.h"
#ifdef __cplusplus
}
#endif

static int at(int i) { return i; }
#ifdef OTHER
#define at(i) at(2 * (i))
#define RESET(variable)
#define KEPT static
#else
#define RESET(variable) variable = 0
#define KEPT
#endif

static double renamed(int n, const double *x) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[at(i)] * x[i];
  return sum;
}

static int repeated(int n, double *x) {
  int i = 0, seen = 0;
#ifdef OTHER
  for (int round = 0; round < 2; round++)
#endif
  {
    seen += i;
    for (i = 0; i < n; i++) x[i] *= 2;
  }
  return seen;
}

static int reset(int n, double *x) {
  int i = 5;
  for (i = 0; i < n; i++) x[i] *= 2;
  RESET(i);
  return i;
}

static int kept(int n, double *x) {
  KEPT int i = 0;
  int seen = i;
  for (i = 0; i < n; i++) x[i] *= 2;
  return seen;
}

static void falls(int n, double *x) {
  int i;
  switch (n) {
  case 99: for (i = 0; i < n; i++) x[i] *= 2; /* fall through */
  default: x[0] = 1;
  }
}

int main(void) {
  double *x = doubles(400, 1);
  show_double(renamed(200, x));
  show_int(repeated(99, x)), show_int(reset(99, x)), show_int(kept(99, x)), show_int(kept(99, x));
  falls(99, x), show_doubles(x, 99);
  return 0;
}
