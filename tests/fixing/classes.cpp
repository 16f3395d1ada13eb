// Standard headers would make this slow to compile.
extern "C" {
#include "case.h"
}
#ifndef REAL
#define REAL double
#endif
#ifndef SIZE
#define SIZE 90
#endif

namespace linear {
using real = REAL;
constexpr int size = SIZE;

class Matrix {
public:
    Matrix(int rows, int columns, real *data) : rows_(rows), columns_(columns), data_(data) {}
    int rows() const { return rows_; }
    int columns() const { return columns_; }
    real *data() const { return data_; }

private:
    int rows_, columns_;
    real *data_;
};

void apply(const Matrix &a, const real *x, real *y)
{
    for (int i = 0; i < a.rows(); i++)
    {
        for (int j = 0; j < a.columns(); j++)
            y[i] += a.data()[i * a.columns() + j] * x[j];
    }
}

template <class T> constexpr T dot(const T *x, int n)
{
    T sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * x[i];
    return sum;
}
}

constexpr double few[100] = {1, 2, 3};
static_assert(linear::dot(few, 100) > 13, "");

int main()
{
    using namespace linear;
    static real a[size * size], x[size], y[size];
    for (int i = 0; i < size * size; i++)
        a[i] = real(i % 7), x[i % size] = real(i % 5);
    apply(Matrix(size - 1, size, a), x, y);
    [&] {
        const int count = size - 2;
        for (int i = 0; i < count; i++)
            y[i] *= 3;
    }();
    for (real each : y)
        show_double(double(each));
    const long whole[] = {4, 5};
    show_float(dot(floats(200, 1), 200)), show_double(dot(doubles(200, 2), 200)), show_int(dot(whole, 2));
}
