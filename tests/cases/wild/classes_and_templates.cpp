// expect: gemm gemv dot scal axpy
// flags: -std=c++20
extern "C" {
#include "case.h"
}
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <vector>
using std::size_t;
constexpr int M = 23, N = 19, K = 17;

namespace linear {
struct Shape {
  size_t rows() const { return rows_; }
  size_t cols() const { return cols_; }
  Shape(size_t rows, size_t cols) : rows_(rows), cols_(cols) {}

private:
  size_t rows_, cols_;
};
template <class T> class Matrix : public Shape {
public:
  Matrix(size_t rows, size_t cols, int seed) : Shape(rows, cols), data_(rows * (cols + padding)) {
    double *values = doubles(data_.size(), seed);
    for (size_t i = 0; i < data_.size(); i++) data_[i] = T(values[i] * 4);
  }
  T &operator()(size_t i, size_t j) { return data_[i * (cols() + padding) + j]; }
  const T &operator()(size_t i, size_t j) const { return (*this)[i][j]; }
  const T *operator[](size_t i) const { return &data_[i * (cols() + padding)]; }
  Matrix operator*(const Matrix &other) const;
  void show() const {
    for (T x : data_) show_float(float(x));
  }

private:
  static constexpr size_t padding = 3;
  std::vector<T> data_;
};
template <class U> Matrix<U> Matrix<U>::operator*(const Matrix &other) const {
  Matrix result(rows(), other.cols(), 9);
  for (size_t i = 0; i < rows(); ++i) // gemm gemm
    for (size_t j = 0; j < other.cols(); ++j) {
      U sum{};
      for (size_t p = 0; p < cols(); ++p) sum += (*this)(i, p) * other(p, j);
      result(i, j) = sum;
    }
  return result;
}
void update(const Matrix<double> &a, const Matrix<double> *b, Matrix<double> &c, const double &alpha) {
  for (size_t i = 0; i < c.rows(); ++i) // gemm
    for (size_t j = 0; j < c.cols(); ++j) {
      double &target = c(i, j);
      for (size_t p = 0; p < std::min(a.cols(), b->rows()); ++p) target += alpha * a[i][p] * (*b)(p, j);
      target = std::max(target, 0.0);
    }
}
}

template <typename T, int Step> T dot(const T *x, const T *y, int n) {
  T total = 0;
  for (int i = 0; i < n; i++) total += x[i * Step] * y[i]; // dot dot
  return total;
}
template <class A> void twice(A &a) {
  for (size_t i = 0; i < a.size(); i++) a[i] *= 2; // scal
}
struct Layer {
  int inputs, outputs;
  std::unique_ptr<double[]> weights;
  std::array<double, M> y;
  void forward(std::span<const double> x) {
    for (int o = 0; o < outputs; o++) { // gemv
      y[o] = 0;
      for (size_t i = 0; i < x.size(); i++) y[o] += weights[o * inputs + i] * x[i];
      y[o] = std::tanh(y[o]);
    }
  }
};
void fixed(const std::array<std::array<double, K>, M> &a, const double (&b)[K][N], std::vector<std::array<double, N>> &c) {
  for (auto i = 0u; i < c.size(); i++) // gemm
    for (int p = 0; p < K; p++) {
      const auto &row = b[p];
      for (int j = 0; j < N; j++) c[i][j] += static_cast<double>(a[i][p]) * row[j];
    }
}
double ranges(std::vector<double> &x, const std::vector<double> &y) {
  double total = 0;
  for (auto &each : x) each *= 1.5;         // scal
  for (double each : y) total += std::abs(each); // asum
  return total;
}
void iterators(std::vector<double> &x, const std::vector<double> &y) {
  auto from = y.begin();
  for (auto to = x.begin(); to != x.end(); ++to) *to += 3 * *from++; // axpy
}
constexpr double sum_of_squares(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += x[i] * x[i]; // dot
  return total;
}
constexpr std::array<double, 100> few{1, 2, 3};
static_assert(sum_of_squares(few.data(), 100) == 14);

void lambdas(int m, int n, const double *a, const double *x, double *y) {
  auto at = [&](int i, int j) { return a[i * n + j]; };
  auto row = [=](int i) { return a + i * n; };
  for (int i = 0; i < m; i++) // gemv
    for (int j = 0; j < n; j++) y[i] += at(i, j) * x[j];
  for (int i = 0; i < m; i++) // gemv
    for (int j = 0; j < n; j++) y[j] += row(i)[j] * x[i];
  [&, n](double alpha) {
    for (int i = 0; i < m * n; i++) y[i] += alpha * x[i]; // axpy
  }(0.5);
}

int main() {
  using namespace linear;
  (Matrix<float>(M, K, 1) * Matrix<float>(K, N, 2)).show();
  (Matrix<int>(M, K, 1) * Matrix<int>(K, N, 2)).show();
  Matrix<double> a(M, K, 3), b(K, N, 4), c = a * b;
  update(a, &b, c, 0.5), c.show();
  double *p = doubles(999, 5), *q = doubles(999, 6);
  long whole[200] = {4, 5, 6};
  show_double(dot<double, 1>(p, q, 200) + dot<double, 3>(p, q, 200) + dot<long, 1>(whole, whole, 200));
  std::vector<double> x(p, p + 200), y(q, q + 200);
  twice(x), show_double(ranges(x, y)), iterators(x, y), show_doubles(x.data(), 200);
  Layer layer{N + 2, M, std::make_unique<double[]>(999), {}};
  std::copy(p, p + 999, layer.weights.get());
  layer.forward({q, N}), show_doubles(layer.y.data(), M);
  std::vector<std::array<double, N>> rows(M);
  fixed(*reinterpret_cast<std::array<std::array<double, K>, M> *>(p), *reinterpret_cast<double(*)[K][N]>(q), rows);
  for (auto &row : rows) show_doubles(row.data(), N);
  show_double(sum_of_squares(p, 100));
  lambdas(M, N, p, q, p + 500), show_doubles(p, 999);
}
