// expect: gemm gemv dot
#include "case.h"
#include <assert.h>
#include <math.h>
#include <string.h>
typedef struct { int rows, cols; long stride; double scale, *data; } matrix;
enum { M = 23, N = 19, K = 17, LD = 29 };
static int width = LD;

static inline long at(long row, long col, long ld) { return row * ld + col; }
static int global_at(int row, int col) { return row * width + col; }
static int smaller(int a, int b) { if (a < b) return a; return b; }
static double get(const matrix *m, int i, int j) {
  assert(m && i < m->rows && j < m->cols && "out of range");
  return m->data[at(i, j, m->stride)];
}
static double get_copy(matrix m, int i, int j) { return m.data[i * m.stride + j]; }
static void set(matrix *m, int i, int j, double value) { m->data[i * m->stride + j] = value; }
static void add(matrix m, int i, int j, double value) { m.data[i * m.stride + j] += m.scale * value; }
static double *row(const matrix *m, int i) { double *start = m->data; return start + i * m->stride; }
static int rows(const matrix *m) { return m->rows; }
static double relu(double x) { if (x < 0) { return 0; } else { return x; } }
double dot(int n, const double *x, int step, const double *y) {
  double total = 0;
  if (n < 1) return 0;
  while (n-- > 0) total += *x * *y++, x += step; // dot
  return total;
}
static void axpy(int n, double alpha, const double *x, double *y) {
  for (int i = 0; i < n; i++) y[i] += alpha * x[i]; // axpy
}
static void add_product(double *sum, double x, double y) { *sum += x * y; }
static void dot_into(double *result, int n, const double *x, const double *y) {
  *result = 0;
  for (int i = 0; i < n; i++) add_product(result, x[i], y[i]); // dot
}
static double cell(int n, double a[][n], int i, int j) { return a[i][j]; }

void accessors(matrix *a, matrix b, matrix *c) {
  for (int i = 0; i < rows(c); i++) // gemm
    for (int j = 0; j < c->cols; j++) {
      double sum = 0;
      for (int p = 0; p < smaller(a->cols, b.rows); p++) sum += get(a, i, p) * get(&b, p, j);
      set(c, i, j, relu(sum));
    }
}
void by_value(matrix a, matrix b, matrix c) {
  for (int i = 0; i < c.rows; i++) // gemm
    for (int j = 0; j < c.cols; j++)
      for (int p = 0; p < a.cols; p++) add(c, i, j, get_copy(a, i, p) * get_copy(b, p, j));
}
void of_axpys(matrix *a, matrix *b, matrix *c) {
  for (int i = 0; i < c->rows; i++) { // gemm
    memset(row(c, i), 0, c->cols * sizeof(double));
    for (int p = 0; p < a->cols; p++) axpy(c->cols, get(a, i, p), row(b, p), row(c, i));
  }
}
void of_dots(int m, int n, const double *a, const double *x, double *y) {
  for (int i = 0; i < m; i++) y[i] = 2 * dot(n, a + global_at(0, i), LD, x) + y[i]; // gemv
}
void with_bias(int m, int n, int k, int ld, double a[][ld], const double *b, double *c) {
  for (int i = 0; i < m; i++) { // gemm
    memcpy(&c[i * ld], b + k * ld, sizeof *c * n);
    for (int j = 0; j < n; j++) {
      for (int p = 0;; p++) {
        if (p >= k) break;
        c[i * ld + j] = fma(cell(ld, a, i, p), b[p * ld + j], c[i * ld + j]);
      }
      if (c[i * ld + j] > 0) continue;
      do { c[i * ld + j] *= 0.25; } while (0);
    }
  }
}
void by_address(int m, int n, int k, const double *a, const double *b, double *c) {
  for (int i = 0; i < m; i++) // gemm
    for (int j = 0; j < n; j++) {
      double sum;
      dot_into(&sum, k, a + i * LD, b + j * LD);
      c[i * LD + j] += sum;
    }
  double total = 1;
  for (int i = 0; i < m * n; i++) add_product(&total, a[i], b[i]); // dot
  show_double(total);
}
double commas(int n, const double *x, const double *y) {
  double total = 0, t;
  int i = 0;
  while (1) { // dot
    if (!(i < n)) break;
    total += (t = x[i], t * y[i]);
    i++;
  }
  return total + i;
}

int main(void) {
  matrix a = {M, K, LD, 1, doubles(LD * LD, 1)}, b = {K, N, LD + 1, 1, doubles(LD * LD, 2)};
  matrix c = {M, N, LD - 2, 0.5, doubles(LD * LD, 3)};
  accessors(&a, b, &c), show_doubles(c.data, LD * LD);
  by_value(a, b, c), show_doubles(c.data, LD * LD);
  of_axpys(&a, &b, &c), show_doubles(c.data, LD * LD);
  of_dots(M, N, a.data, b.data, c.data), show_doubles(c.data, LD);
  with_bias(M, N, K, LD, (void *)a.data, b.data, c.data), show_doubles(c.data, LD * LD);
  by_address(M, N, K, a.data, b.data, c.data), show_doubles(c.data, LD * LD);
  show_double(commas(200, a.data, b.data));
}
