// expect: same
// What C++ can hide behind a subscript, a name or a call.
extern "C" {
#include "case.h"
}
#include <algorithm>
#include <complex>
#include <stdexcept>
#include <vector>
constexpr int N = 100;
using Vector = std::vector<double>;

struct Base {
  double *data;
  virtual double at(int i) const { return data[i]; }
  double plain(int i) const { return data[i]; }
};
struct Other { long padding = 0; double *more; double also(int i) const { return more[i]; } };
struct Derived : Other, Base {
  double *data;
  double at(int i) const override { return data[2 * i]; }
};
struct Reversed : Vector {
  using Vector::Vector;
  const double *data() const { return nullptr; }
  double operator[](int i) const { return Vector::operator[](size() - 1 - i); }
};
struct Counted {
  static inline int copies;
  double *data;
  Counted(double *data) : data(data) {}
  Counted(const Counted &other) : data(other.data + ++copies % 2) {}
};
struct Watch { const int &seen; ~Watch() { show_int(seen); } };
namespace mine {
double fabs(double x) { return x + 1; }
template <class T> T min(T a, T b) { return a > b ? a : b; }
template <class T> struct vector { T *p; T &operator[](int i) { return p[2 * i]; } };
}
static double from_copy(Counted c, int i) { return c.data[i]; }
static void add_copy(Vector from, Vector &to) { for (int i = 1; i < N; i++) to[i] += from[i - 1]; }
static void add_to(double &total, const double &x, int &count) { total += x, count++; }
template <class T> constexpr int step = sizeof(T) / 4;
template <class T> double strided(const double *x, const double *y) {
  double total = 0;
  for (int i = 0; i < N; i++) total += x[i * step<T>] * y[i];
  return total;
}
template <> double strided<char>(const double *x, const double *y) {
  double total = 1;
  for (int i = 0; i < N; i++) total += x[i] * y[i + 1];
  return total;
}
static void scale(double *x, const double &by) { for (int i = 0; i < N; i++) x[i] *= by; }
static double virtually(const Base &b, const double *y) {
  double total = 0;
  for (int i = 0; i < N; i++) total += b.at(i) * y[i];
  return total;
}
static void watched(const double *x, double *y) {
  int i = 0, j = 0, k = 0;
  Watch watch{i};
  auto last = [&] { return j; };
  const int &alias = N > 0 ? k : j;
  for (i = 0; i < N; i++) y[i] += 2 * x[i];
  for (j = 0; j < N; j++) y[j] += 2 * x[j];
  for (k = 0; k < N; k++) y[k] += 2 * x[k];
  show_int(last() + alias);
}

int main() {
  double *x = doubles(4 * N, 1), *y = doubles(4 * N, 2), s = 0;
  Derived d;
  d.data = x, d.Base::data = y, d.more = x + 5;
  for (int i = 0; i < N; i++) s += d.plain(i) * d.data[i];
  for (int i = 0; i < N; i++) s += d.also(i) * d.Base::data[i];
  show_double(s + virtually(d, y));
  Reversed r(x, x + N);
  Vector v(y, y + N), &base = r;
  for (int i = 0; i < N; i++) s += r[i] * v[i];
  for (int i = 0; i < N; i++) s += r.begin()[i] * base[i];
  Counted c(x);
  for (int i = 0; i < N; i++) s += from_copy(c, i) * y[i];
  show_double(s), show_int(Counted::copies);
  for (int i = 0; i < 2; i++) add_copy(v, v);
  try {
    for (int i = 0; i < 2 * N; i++) v.at(i) += 2 * x[i];
  } catch (const std::out_of_range &) {
    show_int(-1);
  }
  mine::vector<double> own{x};
  for (int i = 0; i < N; i++) s += mine::fabs(x[i]);
  for (int i = 0; i < mine::min(70, N); i++) s += own[i] * y[i];
  int count = 0, k = 0;
  for (int i = 0; i < N; i++) add_to(s, x[i] * y[i], count);
  while (k < N) y[k++] = x[k];
  for (int i = 0; i < N; i++) s += reinterpret_cast<double &>(reinterpret_cast<long *>(x)[i]) * y[i];
  show_double(s), show_int(count);
  show_double(strided<float>(x, y)), show_double(strided<double>(x, y)), show_double(strided<char>(x, y));
  scale(x, x[7]), watched(x, y);
  int shift = 1;
  auto copied = [=](int i) { return x[i + shift]; };
  auto counting = [k](int i) mutable { return i + k++ % 2; };
  shift = 2;
  for (int i = 0; i < N; i++) s += copied(i) * y[i];
  for (int i = 0; i < N; i++) s += x[counting(i)] * y[i];
  for (double each : v) each *= 2;
  for (float each : v) s += 1e6 * each * each;
  for (double &each : v) each *= v[3];
  for (int i = 0; i < N; i++) { double old = y[i]; const double &now = y[i]; y[i] += x[i]; x[i] = now - old; }
  auto [from, to] = std::pair(3, N);
  for (int i = from; i < to; i++) if (int twice = 2 * i; twice > 4) y[i] += x[twice];
  for (int i = from; i < to; i++) y[i] += 3 * x[i];
  std::complex<double> *z = reinterpret_cast<std::complex<double> *>(x), w(1, 2), total;
  for (int i = 0; i < N; i++) { total += std::conj(z[i]) * w * 2.0; y[i] += 3 * y[i + N]; z[i] = {z[i].imag(), 1}; }
  show_double(s), show_double(total.imag()), show_doubles(x, 4 * N), show_doubles(y, 4 * N), show_doubles(v.data(), N);
}
