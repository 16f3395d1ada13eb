// expect: gemm gemv
// flags: -std=c++20
extern "C" {
#include "case.h"
}
#include <algorithm>
#include <cassert>
#include <complex>
#include <cstring>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>
using namespace std;
template <class T> const T &smaller(const T &a, const T &b) { return a < b ? a : b; }
struct Dim { int r, c; };
class Mat {
  Dim dim_; vector<double> v;
public:
  Mat(int r, int c, int s) : dim_{r, c}, v(r * c) { copy_n(doubles(r * c, s), r * c, v.begin()); }
  const Dim &dim() const { return dim_; }
  vector<double> &storage() { return v; }
  double &operator()(const int &i, const int &j = 0) { return v[i * dim_.c + j]; }
  double get(int i, int j) const { assert(i >= 0 && i < dim_.r && j < dim_.c); return v[i * dim_.c + j]; }
  double &at(int i, int j) { if (i >= dim_.r || j >= dim_.c) throw out_of_range("x"); return v.at(i * dim_.c + j); }
  void set(const int &i, const int &j, const double &x) { v[i * dim_.c + j] = x; }
  span<double> row(int i) { return span<double>(v.data() + i * dim_.c, dim_.c); }
  span<double> subspan(int i) { return span<double>(v).subspan(i * dim_.c, dim_.c); }
  friend Mat operator*(Mat &a, Mat &b) {
    Mat c(a.dim_.r, b.dim_.c, 5);
    for (int i = 0; i < a.dim_.r; i++) // gemm
      for (int j = 0; j < b.dim_.c; j++)
        for (int k = 0; k < smaller(a.dim().c, b.dim().r); k++) c(i, j) += a(i, k) * b(k, j);
    return c;
  }
  void show() { show_doubles(v.data(), v.size()); }
};
void spans(Mat &a, Mat &b, Mat &c) {
  for (int i = 0; i < c.dim().r; i++) // gemm
    for (int j = 0; j < c.dim().c; j++) {
      double s = 0;
      for (int k = 0; k < a.dim().c; k++) s += a.row(i)[k] * b.subspan(k)[j];
      c.set(i, j, s);
    }
}
void checked(Mat &a, Mat &b, Mat &c) {
  for (int i = 0; i < c.dim().r; i++) // gemm
    for (int j = 0; j < c.dim().c; j++)
      for (int k = 0; k < a.dim().c; k++) c.at(i, j) += a.get(i, k) * b.get(k, j);
}
void inner_products(Mat &a, vector<double> &x, vector<double> &y, int n) {
  for (size_t i = 0; i < y.size(); i++) // gemv
    y[i] = inner_product(x.begin(), x.end(), a.storage().begin() + i * n, 0.0);
}
template <typename T> void gemm(int m, int n, int k, const T *a, const T *b, T *c) {
  for (int i = 0; i < m; i++) { // gemm
    std::fill(c + i * n, c + (i + 1) * n, T(0));
    for (int p = 0; p < k; p++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * k + p] * b[p * n + j];
  }
}
template void gemm<float>(int, int, int, const float *, const float *,
   float *);
template <size_t R, size_t C> struct Fixed { double d[R][C]; };
template <size_t R, size_t K, size_t C> void mul(const Fixed<R, K> &a, const Fixed<K, C> &b, Fixed<R, C> &c) {
  for (size_t i = 0; i < R; i++) // gemm
    for (size_t j = 0; j < C; j++)
      for (size_t k = 0; k < K; k++) c.d[i][j] += a.d[i][k] * b.d[k][j];
}
namespace { struct Jagged { vector<vector<double>> d; vector<double> &operator[](size_t i) { return d[i]; } }; }
template <class M> void generic(M &a, M &b, M &c, int n) {
  for (int i = 0; i < n; i++) // gemm gemm
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
void complex_product(int n, const vector<complex<double>> &a, const complex<double> *b, complex<double> *c, complex<double> alpha) {
  for (int i = 0; i < n; i++) // gemm
    for (int j = 0; j < n; j++) {
      complex<double> s(0, 0);
      for (int k = 0; k < n; k++) s += a[i * n + k] * conj(b[j * n + k]);
      c[i * n + j] = alpha * s + c[i * n + j];
    }
}
int main() {
  Mat a(23, 17, 1), b(17, 19, 2), c = a * b;
  c.show(); spans(a, b, c); c.show(); checked(a, b, c); c.show();
  Mat big(23, 19, 1); big.storage().resize(300); try { checked(a, b, big); } catch (out_of_range &) { show_int(1); } big.show();
  vector<double> x(17, 0.3), y(23);
  inner_products(a, x, y, 17); show_doubles(y.data(), 23);
  static Fixed<20, 21> p; static Fixed<21, 22> q; static Fixed<20, 22> r;
  memcpy(&p, doubles(999, 1), sizeof p); memcpy(&q, doubles(999, 2), sizeof q); mul(p, q, r); show_doubles(r.d[0], 440);
  Jagged w, u, t;
  for (int i = 0; i < 120; i++) {
    double *values = doubles(50, i);
    (i < 40 ? w : i < 80 ? u : t).d.emplace_back(values, values + 40 + i % 7);
  }
  generic(w, u, t, 40); generic(w.d, u.d, t.d, 40); show_doubles(t[3].data(), 40);
  float *f = floats(1500, 4);
  gemm(23, 19, 17, f, f + 500, f + 1000), show_floats(f, 1500);
  auto z = (complex<double> *)doubles(4000, 3);
  complex_product(20, {z, z + 400}, z + 400, z + 800, {1, 2}); show_doubles((double *)z, 4000);
}
