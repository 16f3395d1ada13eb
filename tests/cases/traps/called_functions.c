// expect: same
// Each function here would be a dot or an axpy if its call were inlined carelessly.
#include "case.h"
#include <string.h>
enum { N = 100 };
typedef struct { double scale, *data; int step; } vector;
typedef struct { double values[N]; } box;
static int calls, offset = 1, chosen;
static double *tables[2];

static double counted(double x) { calls++; return x; }
static double remembered(double x) { static double last; double before = last; last = x; return before; }
static double narrowed(float x) { return x; }
static int wrapped(unsigned char i) { return i; }
static char small(int i) { return i; }
static double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
static int shifted(int i) { return i + offset; }
static int twice(int i) { return i + i; }
static double first(double x, double ignored) { return x; }
static double bump(double *x) { return ++*x; }
static void add_then_clear(double value, double *from, double *to) { *from = 0; *to += value; }
static void scale(vector v, int i) { v.data[i] *= v.scale; }
static double changes_copy(vector v, int i) { v.scale += 1; return v.scale * v.data[i]; }
static void from_box(box b, double *y) { for (int i = 1; i < N; i++) y[i] += b.values[i - 1]; }
static double until_negative(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) { if (x[i] < -0.9) return total; total += x[i] * x[i]; }
  return total;
}
static double guarded(const double *x, int i, int n) { if (i >= n) return 0; if (i < 0) return 1; return x[i]; }
static void flip(void) { chosen = !chosen; }
static double from_void(void *x, int i) { double *numbers = x; return numbers[i]; }
static double old_style(x, i) double *x; int i; { return x[i]; }
static void reset_then_add(double *sum, double x) { double old = *sum; *sum = 0; *sum += old / 2 + x; }
static double unless_null(const vector *v, const double *y) {
  double total = 0;
  if (!v) return -1;
  for (int i = 0; i < v->step; i++) total += v->data[i] * y[i];
  return total;
}
static double late(int i);

int main(void) {
  double *x = doubles(4 * N, 1), *y = doubles(4 * N, 2), s = 0;
  int i, j = 0;
  for (i = 0; i < N; i++) s += counted(x[i]) * y[i];
  show_double(s), show_int(calls);
  for (i = 0; i < N; i++) s += remembered(x[i]) * y[i];
  show_double(s);
  for (i = 0; i < N; i++) s += 1e6 * narrowed(x[i]) * y[i];
  show_double(s), s = 0;
  for (i = 0; i < 3 * N; i++) s += x[wrapped(i)] * y[i];
  for (i = 0; i < 2 * N; i++) s += x[130 + small(i)] * y[i];
  for (i = 0; i < N; i++) s += power(x[i], 2) * y[i];
  show_double(s);
  {
    int offset = 7;
    for (i = 0; i < N; i++) s += x[shifted(i)] * y[i + offset];
  }
  for (i = 0; i < N; i++) s += x[twice(j++)] * y[i];
  for (i = 0; i < N; i++) s += first(x[i], j++) * y[i];
  show_double(s), show_int(j);
  for (i = 0; i < N; i++) y[i] += bump(y + i) * x[i];
  for (i = 0; i < N; i++) add_then_clear(x[i], x + i, y + i);
  x = doubles(4 * N, 3);
  vector *v = (vector *)doubles(N + 3, 4), w = {2, x, 1};
  v->scale = 3, v->data = &v->scale;
  for (i = 0; i < 1; i++) scale(*v, i);
  for (i = 0; i < N; i++) scale(w, i);
  for (i = 0; i < N; i++) s += changes_copy(w, i) * y[i];
  show_double(s), show_double(v->scale), show_double(w.scale);
  box *b = (box *)doubles(N, 5);
  for (i = 0; i < 2; i++) from_box(*b, b->values);
  show_doubles(b->values, N);
  for (i = 0; i < 3; i++) y[i] += until_negative(x + i, N);
  for (i = 0; i < N; i++) s += guarded(x, i - 2, 50) * y[i];
  tables[0] = x, tables[1] = y;
  for (i = 0; i < N; i++) { flip(); s += tables[chosen][i] * x[i]; }
  for (i = 0; i < N; i++) s += from_void(x + 1, i + 1) * old_style(y, i);
  for (i = 0; i < N; i++) {
    double own = x[i];
    add_then_clear(own, &own, y + i), reset_then_add(&own, own + 1), x[i] += 2 * own;
  }
  double *z = doubles(20 * N, 7);
  vector *volatile absent = 0, whole = {1, x, N};
  for (j = 0; j < 2; j++) {
    const vector *maybe = j ? &whole : absent;
    for (i = 0; i < 20; i++) x[3 * N + i] = unless_null(maybe, z + i * N);
    show_doubles(x + 3 * N, 20);
  }
  double outer = 1, *alias = &outer;
  for (i = 0; i < N; i++) reset_then_add(&outer, outer / 4), y[i] += *alias * x[i];
  for (i = 0; i < N; i++) s += late(i) * y[i];
  show_double(s);
  for (i = 0; i < 3; i++) { memset(y + i, 0, 12); for (j = 0; j < N; j++) y[j] += 2 * x[j]; }
  for (i = 0; i < 3; i++) { memset(y + i, 63, 8 * sizeof *y); for (j = 0; j < N; j++) y[j] += 2 * x[j]; }
  for (i = 0; i < N; i++) { if (i % 3) { if (x[i] > 0) continue; y[i] = 1; } s += x[i] * y[i]; }
  for (i = 0;; i++) { s += x[i] * y[i]; if (i >= N) break; }
  for (i = 0; i < N; i++) { if (x[i] > 1.9) break; s += x[i] * y[i]; }
  show_double(s), show_int(i), show_doubles(x, 4 * N), show_doubles(y, 4 * N);
}
static double declared_late[N] = {1, 2, 3};
static double late(int i) { return declared_late[i]; }
