#include "kernel.h"

KERNEL(tiles_with_sums, gemm) {
  for (int i0 = 0; i0 < m; i0 += tile)
    for (int j0 = 0; j0 < n; j0 += tile)
      for (int p0 = 0; p0 < k; p0 += tile)
        for (int i = i0; i < MIN(i0 + tile, m); i++)
          for (int j = j0; j < MIN(n, j0 + tile); j++) {
            double sum = C(i, j);
            for (int p = p0; p < k && p < p0 + tile; p++) sum += A(i, p) * B(p, j);
            C(i, j) = sum;
          }
}
KERNEL(tiles_counted_and_clamped, gemm) {
  int across = (n + tile - 1) / tile;
  for (int t = 0; t < across; t++) {
    int first = t * tile, end = first + tile;
    if (end > n) end = n;
    FOR(i, m) for (int j = first; j < end; j++) C(i, j) = 0;
    for (size_t p0 = 0; p0 < (size_t)k; p0 += 4) {
      size_t depth = k - p0 < 4 ? k - p0 : 4;
      FOR(i, m) for (size_t p = 0; p < depth; p++) for (int j = first; j < end; j++) C(i, j) += A(i, p0 + p) * B(p0 + p, j);
    }
  }
}
KERNEL(tiles_in_tiles, gemm) {
  for (int big = 0; big < k; big += 8)
    for (int small = big; small < MIN(big + 8, k); small += 2)
      FOR(i, m) FOR(j, n) for (int p = small; p < MIN(small + 2, k); p++) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(small_tiles_that_stick_out, any) {
  for (int big = 0; big < k; big += 8)
    for (int small = big; small < MIN(big + 8, k); small += 3)
      FOR(i, m) FOR(j, n) for (int p = small; p < MIN(small + 3, k); p++) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(tiles_with_a_test_inside, gemm) {
  for (int i0 = 0; i0 < m; i0 += 2)
    FOR(p, k) FOR(u, 2) FOR(j, 3) if (i0 + u < m) C(i0 + u, j) += A(i0 + u, p) * B(p, j);
}
KERNEL(whole_tiles_only, gemm) {
  for (int p0 = 0; p0 + 2 <= k; p0 += 2)
    for (int i0 = 0; i0 + 4 <= m; i0 += 4)
      for (int i = i0; i < i0 + 4; i++) FOR(j, 3) for (int p = p0; p < p0 + 2; p++) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(too_few_tiles, any) {
  FOR(t, n / tile) FOR(i, m) for (int j = t * tile; j < MIN(t * tile + tile, n); j++) FOR(p, k) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(tiles_on_the_diagonal, any) {
  for (int t = 0; t < n; t += tile)
    for (int i = t; i < MIN(t + tile, n); i++)
      for (int j = t; j < MIN(t + tile, n); j++) FOR(p, k) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(scaled_in_every_tile, any) {
  for (int p0 = 0; p0 < k; p0 += tile)
    FOR(i, m) FOR(j, n) {
      C(i, j) *= alpha;
      for (int p = p0; p < MIN(p0 + tile, k); p++) C(i, j) += A(i, p) * B(p, j);
    }
}
KERNEL(tiles_that_overlap, any) {
  for (int p0 = 0; p0 < k; p0 += 8)
    FOR(i, m) FOR(j, n) for (int p = p0; p < MIN(p0 + 9, k); p++) C(i, j) += A(i, p) * B(p, j);
}
KERNEL(remainder_first, gemm) {
  int odd = k % 3;
  FOR(i, m) FOR(j, n) {
    double sum = 0;
    FOR(p, odd) sum += A(i, p) * B(p, j);
    for (int p = odd; p < k; p += 3) sum += A(i, p) * B(p, j) + A(i, p + 1) * B(p + 1, j) + A(i, p + 2) * B(p + 2, j);
    C(i, j) = alpha * sum;
  }
}
KERNEL(remainder_from_a_bound, gemm) {
  unsigned even = k & ~1;
  FOR(i, m) FOR(j, n) {
    double first = 0, second = 0;
    for (unsigned p = 0; p < even; p += 2) first += A(i, p) * B(p, j), second += A(i, p + 1) * B(p + 1, j);
    for (unsigned p = even; p < (unsigned)k; p++) second += A(i, p) * B(p, j);
    C(i, j) += alpha * (first + second);
  }
}
KERNEL(remainder_that_skips_one, any) {
  int bound = k & ~3;
  FOR(i, m) FOR(j, n) {
    for (int p = 0; p < bound; p += 2) C(i, j) += A(i, p) * B(p, j) + A(i, p + 1) * B(p + 1, j);
    for (int p = bound + 1; p < k; p++) C(i, j) += A(i, p) * B(p, j);
  }
}
KERNEL(register_block, gemm) {
  for (int i = 0; i + 1 < m; i += 2) {
    int j = 0;
    for (; j + 1 < n; j += 2) {
      double c00 = 0, c01 = 0, c10 = 0, c11 = 0;
      FOR(p, k) {
        double a0 = A(i, p), a1 = A(i + 1, p);
        c00 += a0 * B(p, j), c01 += a0 * B(p, j + 1), c10 += a1 * B(p, j), c11 += a1 * B(p, j + 1);
      }
      C(i, j) = c00, C(i, j + 1) = c01, C(i + 1, j) = c10, C(i + 1, j + 1) = c11;
    }
    for (; j < n; j++) {
      double c0 = 0, c1 = 0;
      FOR(p, k) c0 += A(i, p) * B(p, j), c1 += A(i + 1, p) * B(p, j);
      C(i, j) = c0, C(i + 1, j) = c1;
    }
  }
}
KERNEL(unrolled_update, axpy) {
  int i;
  for (i = 0; i < n - 3; i += 4) y[i] += alpha * x[i], y[i + 1] += alpha * x[i + 1], y[i + 2] += alpha * x[i + 2], y[i + 3] += alpha * x[i + 3];
  for (; i < n; i++) y[i] += alpha * x[i];
}
KERNEL(partial_sums_subtracted, any) {
  FOR(i, m) {
    double even = 0, odd = 0;
    for (int j = 0; j + 1 < n; j += 2) even += A(i, j) * x[j], odd += A(i, j + 1) * x[j + 1];
    y[i] = even - odd;
  }
}
KERNEL(first_product_assigned, gemm) {
  FOR(i, m) FOR(j, n) FOR(p, k) {
    if (p == 0) C(i, j) = 0;
    C(i, j) += A(i, p) * B(p, j);
  }
}
KERNEL(batch_of_short_matrices, gemm) {
  FOR(batch, m / 2) FOR(i, 2) FOR(j, 3) FOR(p, 9) C(batch * 2 + i, j) += A(batch * 2 + i, p) * B(p, j);
}
KERNEL(partial_sums_added_at_the_end, dot) {
  double s0 = 0, s1 = 1, s2 = 0, s3 = 0;
  int i = 0;
  for (; i + 3 < n; i += 4) s0 += x[i] * y[i], s1 += x[i + 1] * y[i + 1], s2 += x[i + 2] * y[i + 2], s3 += x[i + 3] * y[i + 3];
  for (; i < n; i++) s0 += x[i] * y[i];
  c[0] = (s0 + s1) + (s2 + s3);
}
KERNEL(partial_sum_read_alone, any) {
  double s0 = 0, s1 = 0;
  for (int i = 0; i + 1 < n; i += 2) s0 += x[i] * y[i], s1 += x[i + 1] * y[i + 1];
  c[0] = s0 + s1, c[1] = s1;
}
KERNEL(partial_sum_that_starts_again, any) {
  double s0 = 0;
  FOR(row, m) {
    double s1 = 0;
    for (int i = 0; i + 1 < n; i += 2) s0 += A(row, i) * y[i], s1 += A(row, i + 1) * y[i + 1];
    c[row] = s0 + s1;
  }
}
KERNEL(remainder_of_a_clamped_end, gemv) {
  FOR(i, m) {
    int end = tile + 60;
    if (end > n) end = n;
    FOR(j, end - end % 4) y[i] += A(i, j) * x[j];
  }
}
