// expect: gemm syrk gemv dot
extern "C" {
#include "case.h"
}
#include <vector>
using std::size_t;
using Rows = std::vector<std::vector<double>>;
struct Row { int length; double *values; };
enum { M = 37, N = 31, K = 41 };

void vectors(const Rows &a, const Rows &b, Rows &c) {
  for (size_t i = 0; i < a.size(); i++) { // gemm
    const auto &left = a[i];
    for (size_t p = 0; p < b.size(); p++)
      for (size_t j = 0; j < b[0].size(); j++) c[i][j] += left[p] * b[p][j]; // axpy
  }
}
void mixed(const Row *a, const double *b, double *const *c) {
  for (int j = N; j >= 1; j--) // gemm
    for (int i = 1; i <= M; i++) {
      double sum = 0;
      for (int p = 0; p < K; p++) sum += a[i - 1].values[p] * b[(j - 1) * K + p];
      *(*(c + i - 1) + j - 1) = sum;
    }
}
void gram(int n, int k, double **a, double **c) {
  for (int i = 0; i < n; i++) // syrk
    for (int j = 0; j <= i; j++)
      for (int p = 0; p < k; p++) c[i][j] += a[i][p] * a[j][p]; // dot
}
void apply(int m, int n, double **a, const double *x, double *y) {
  for (int i = 0; i < m; i++) // gemv
    for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j]; // dot
}

Rows filled(int rows, int cols, int seed) {
  Rows result;
  for (int i = 0; i < rows; i++) {
    double *values = doubles(cols + 9, seed + i);
    result.emplace_back(values, values + cols + i % 4 * 3);
  }
  return result;
}
std::vector<double *> pointers(Rows &rows) {
  std::vector<double *> result;
  for (auto &row : rows) result.push_back(row.data());
  return result;
}
void show(const Rows &rows) {
  for (auto &row : rows) show_doubles(row.data(), row.size());
}
int main() {
  Rows a = filled(M, K, 100), b = filled(K, N, 200), c = filled(M, N, 300), wide = filled(M, 99, 400), triangle;
  vectors(a, b, c), show(c);
  std::vector<Row> named;
  for (auto &row : a) named.push_back({K, row.data()});
  mixed(named.data(), doubles(N * K, 1), pointers(c).data()), show(c);
  for (int i = 0; i < M; i++) triangle.emplace_back(i + 1, 0.5);
  gram(M, K, pointers(a).data(), pointers(triangle).data()), show(triangle);
  double *block = doubles(M * 101, 2), *x = doubles(99, 3), *y = doubles(M, 4), *even[M];
  for (int i = 0; i < M; i++) even[i] = block + i * 101;
  apply(M, 99, even, x, y), apply(M, 99, pointers(wide).data(), x, y), show_doubles(y, M);
}
