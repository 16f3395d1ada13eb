// expect: gemm
// Rows that meet one another, or something else that the nest touches, and rows that end at a page.
#include "case.h"
#include <stdlib.h>
#include <sys/mman.h>
enum { M = 29, N = 31, K = 23 };
typedef struct { double **rows, alpha; } scaled;

void multiply(int m, int n, int k, double **a, double **b, double **c, const scaled *s, double *sums) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      for (int p = 0; p < k; p++) c[i][j] += s->alpha * a[i][p] * b[p][j];
      sums[j] += c[i][j];
    }
}
void trailing(int n, int k, double **a) {
  for (int i = k; i < n; i++)
    for (int j = k; j < n; j++)
      for (int p = 0; p < k; p++) a[i][j] -= a[i][p] * a[p][j];
}
void strictly_upper(int n, int k, double **a, double **c) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      for (int p = 0; p < k; p++) c[i][j] += a[i][p] * a[j][p];
}
void some_rows(int m, int n, int k, double **a, double **b, double **c, double **spare) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      for (int p = 0; p < k; p++) c[i][j] += a[i][p] * b[p][j];
      if (i < 3) spare[i][j] = c[i][j];
    }
}
double *last_row(int m, int n, int k, double **a, double **b, double **c) {
  double *row = 0;
  for (int i = 0; i < m; i++) {
    row = c[i];
    for (int j = 0; j < n; j++)
      for (int p = 0; p < k; p++) row[j] += a[i][p] * b[p][j];
  }
  return row;
}

static double **matrix(int rows, int cols, int seed) {
  double **m = malloc(rows * sizeof *m);
  for (int r = 0; r < rows; r++) {
    char *pages = mmap(0, 4096 * (2 + r % 3), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    double *values = doubles(cols, seed + r);
    mprotect(pages + 4096, 4096, PROT_NONE);
    m[r] = (double *)(pages + 4096) - cols;
    for (int j = 0; j < cols; j++) m[r][j] = values[j] / 4;
  }
  return m;
}
static void show(double **m, int rows, int cols) {
  for (int r = 0; r < rows; r++) show_doubles(m[r], cols);
}
int main(void) {
  for (int trial = 0; trial < 9; trial++) {
    double **a = matrix(M, K, 1), **b = matrix(K, N, 100), **c = matrix(M, N, 200);
    double *sums = doubles(N, 3), *block = doubles(M * N + 2, 4);
    scaled own = {0, 0.5}, *s = &own;
    if (trial == 1) c[20] = c[3];
    if (trial == 2) a[9] = c[4] + 2;
    if (trial == 3) sums = c[7];
    if (trial == 4) sums = b[7];
    if (trial == 5) s = (scaled *)c[2];
    if (trial == 6) b[2] = b[1], a[5] = b[1];
    for (int r = 0; r < M && trial > 6; r++) c[r] = block + (trial == 7 ? r * (N - 1) : (M - 1 - r) * N);
    multiply(M, N, K, a, b, c, s, sums);
    show(c, M, N), show_doubles(sums, N);
  }
  multiply(M, 0, K, 0, 0, 0, 0, 0);
  double **square = matrix(60, 60, 5), **a = matrix(M, K, 1), **b = matrix(K, N, 100), **c = matrix(M, N, 200);
  trailing(60, 25, square), show(square, 60, 60);
  square[M - 1] = 0;
  strictly_upper(M, K, a, square), show(square, M - 1, M);
  some_rows(M, N, K, a, b, c, matrix(3, N, 6));
  show_int(last_row(M, N, K, a, b, c) == c[M - 1]), show(c, M, N);
}
