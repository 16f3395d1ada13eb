#include "kernel.h"

KERNEL(until_the_end_pointer, gemv) {
  double *end = x + n;
  FOR(i, m) {
    const double *row = &A(i, 0);
    for (double *p = x; p != end; p++) y[i] += *row++ * *p;
  }
}
KERNEL(pointers_used_afterwards, axpy) {
  double *from = x, *to = y;
  while (from < x + n) *to++ += alpha * *from++;
  *to = *from + (to - y);
}
KERNEL(test_at_the_bottom, gemm) {
  int i = 0;
  do {
    int j = 0;
    do {
      int p = 0;
      do C(i, j) += A(i, p) * B(p, j); while (++p < k);
    } while (++j < n);
  } while (++i < m);
  y[0] = i;
}
KERNEL(two_limits, dot) {
  double sum = 0;
  int i;
  for (i = 0; i < n && i < k; i++) sum += x[i] * y[i];
  y[0] = sum + i;
}
KERNEL(last_sum_used_afterwards, gemm) {
  double sum = -1;
  int i, j = -1, p = -1;
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      for (sum = 0, p = 0; p < k; p++) sum += A(i, p) * B(p, j);
      C(i, j) = alpha * sum + C(i, j);
    }
  y[0] = sum, y[1] = i, y[2] = j, y[3] = p;
}
KERNEL(index_after_a_triangle, syrk) {
  int i, j = -1;
  for (i = 0; i < n; i++)
    for (j = i; j < n; j++) FOR(p, k) C(i, j) += A(i, p) * A(j, p);
  y[0] = i, y[1] = j;
}
KERNEL(indices_that_read_each_other, axpy) {
  int i = 1, j = 2;
  for (; i + j < 2 * n; i++, j++) y[i] += alpha * x[j];
  c[0] = i, c[1] = j;
}
KERNEL(blocks_of_one_matrix, gemm) {
  for (int i = 30; i < m; i++)
    for (int j = 30; j < n; j++) {
      double sum = 0;
      FOR(p, 30) sum += A(i, p) * A(p, j);
      A(i, j) -= sum;
    }
}
KERNEL(blocks_that_share_a_column, any) {
  for (int i = 30; i < m; i++)
    for (int j = 29; j < n; j++) {
      double sum = 0;
      FOR(p, 30) sum += A(i, p) * A(p, j);
      A(i, j) -= sum;
    }
}
KERNEL(swap_backwards, swap) {
  for (int i = n - 1; i >= 0; i--) {
    double kept = x[i];
    x[i] = y[i], y[i] = kept;
  }
}
KERNEL(shift_backwards, any) {
  double carried = 0;
  for (int i = n - 1; i >= 0; i--) {
    double kept = x[i];
    x[i] = carried + y[i], y[i] += alpha * kept, carried = kept;
  }
}
KERNEL(guarded_test_at_the_bottom, gemm) {
  FOR(i, m) FOR(p, k) {
    int j = 0;
    if (j < n) do C(i, j) += A(i, p) * B(p, j), j++; while (j < n);
  }
}
KERNEL(transposed_on_request, gemm) {
  FOR(i, m) FOR(j, n) {
    double sum = 0;
    FOR(p, k) {
      sum += a[tile > 8 ? p * ld + i : i * ld + p] * (m & 1 ? B(j, p) : B(p, j));
    }
    C(i, j) = sum;
  }
}
KERNEL(carved_from_one_workspace, gemm) {
  long second = b - a, result = c - a;
  FOR(i, m) FOR(j, n) {
    double sum = 0;
    FOR(p, k) sum += a[i * ld + p] * a[second + p * ld + j];
    a[result + i * ld + j] = sum;
  }
}
KERNEL(solve_with_pointers_kept, trsv) {
  double *row = a, *last = 0;
  size_t i, j = 0;
  for (i = 0; i < (size_t)n; i++, row += ld) {
    for (j = 0; j < i; j++) x[i] -= row[j] * x[j];
    x[i] /= *(last = row + i);
  }
  c[0] = j, c[1] = row - a, c[2] = last ? last - a : -1;
}
KERNEL(rotation_in_tiles, rot) {
  FOR(t, (n + 3) / 4) {
    int end = 4 * t + 4;
    if (end > n) end = n;
    for (int i = 4 * t; i < end; i++) {
      double old = x[i];
      x[i] = 0.6 * old + 0.8 * y[i], y[i] = 0.6 * y[i] - 0.8 * old;
    }
  }
}
KERNEL(rows_through_a_buffer, gemm) {
  FOR(i, m) {
    FOR(j, 3) x[j] = 0;
    FOR(p, 3) FOR(j, 3) x[j] += A(i, p) * B(p, j);
    FOR(j, 3) A(i, j) = x[j] > 0 ? x[j] : 0;
  }
}
KERNEL(buffer_that_is_partly_kept, any) {
  FOR(i, m) {
    FOR(j, k) x[j] = 0;
    FOR(p, k) FOR(j, n) x[j] += A(i, p) * B(p, j);
    FOR(j, n) A(i, j) = x[j];
  }
}
