/* Each kernel calls a routine of its own, and depends on macros that other settings change. */
#include "case.h"
#include <assert.h>
#include <stddef.h>

#ifndef N
#define N 70
#endif
#ifndef REAL
#define REAL double
#endif
#ifndef INDEX
#define INDEX int
#endif
#ifdef COLUMNS
#define IDX(i, j) ((j) * N + (i))
#define ROW 200
#else
#define IDX(i, j) ((i) * N + (j))
#define ROW 100
#endif
#ifdef TRACE
#define LOG(x) show_int(x)
#define STATE() show_int(j)
#else
#define LOG(x)
#define STATE()
#endif
#define TABLE(name, rows, columns) name[rows + 0][columns + 0]
#define PICK(a, b) b
#define COUNT PICK(N, n)
#define LITERAL(x) x##f

typedef INDEX count;
#ifdef OTHER
typedef struct { short size; float *items; } list;
#else
typedef struct { int size; double *items; } list;
#endif
enum { WIDTH = N + 2, HEIGHT = ROW / 4 };

static REAL a[N][N], b[N][N], c[N][N];
static double flat[200 * 200];
double grid[HEIGHT][WIDTH];

static void gemm(REAL alpha) {
  count i, j, k;
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++)
      for (k = 0; k < N; k++) c[i][j] += alpha * a[i][k] * b[k][j];
}

static double entry(int i, int j) { return flat[IDX(i, j)]; }

static void gemv(const double *x, double *y) {
  int i, j;
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++) y[i] += entry(i, j) * x[j];
}

static void ger(int n, double TABLE(t, ROW, ROW), const double *x) {
  int i, j;
  for (i = 0; i < COUNT; i++)
    for (j = 0; j < COUNT; j++) t[i][j] += x[i] * x[j + 100];
  LOG(i);
  STATE();
}

static void axpy(int n, const float *x, float *y) {
  int i;
  for (i = 0; i < n; i++) {
    y[i] += LITERAL(2.5) * x[i];
#ifdef OTHER
    y[i] -= 1;
#endif
  }
}

static double dot(const list *x) {
  double sum = 0;
  int i;
  for (i = 0; i < x->size; i++) sum += x->items[i] * x->items[i];
#ifdef TRACE
  show_int(i);
#endif
  return sum;
}

static void scal(float *x, int n) {
  int i;
  for (i = 0; i < n; i++) x[i * N] *= 3;
  assert(i == n);
}

static void gemv_of_enumerators(const float *m, const float *x, float *y) {
  int i, j;
  for (i = 0; i < HEIGHT; i++)
    for (j = 0; j < WIDTH; j++) y[i] += m[i * WIDTH + j] * x[j];
}

static void asum(void) {
  double sum = 0;
  size_t i;
  for (i = 0; i < sizeof grid[0] / sizeof grid[0][0]; i++) sum += __builtin_fabs(flat[i]);
  show_double(sum);
}

int main(void) {
  static double table[ROW][ROW];
  double *x = doubles(40000, 1), *y = doubles(999, 2);
  float *p = floats(40000, 3), *q = floats(999, 4);
  list items;
  int i, j;
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++) a[i][j] = (REAL)((i + 2 * j) % 7), b[i][j] = (REAL)((3 * i + j) % 5);
  for (i = 0; i < 40000; i++) flat[i] = i % 11;
  gemm(2);
  for (i = 0; i < N; i++) show_double((double)c[i][i / 2]);
  gemv(x, y), show_doubles(y, 200);
  ger(90, table, x), show_doubles(table[7], 100);
  axpy(900, p, q), show_floats(q, 900);
  items.size = 900;
#ifdef OTHER
  items.items = p;
#else
  items.items = x;
#endif
  show_double(dot(&items));
  scal(p, 100), show_floats(p, 900);
  gemv_of_enumerators(p, p + 20000, q), show_floats(q, 100);
  asum();
  return 0;
}
