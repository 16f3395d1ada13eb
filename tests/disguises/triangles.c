#include "kernel.h"

KERNEL(forward_from_right_side, trsv) {
  FOR(i, n) {
    double sum = 0;
    FOR(j, i) sum += A(i, j) * y[j];
    y[i] = (x[i] - sum) / A(i, i);
  }
}
KERNEL(backward_by_columns, trsv) {
  for (int j = n - 1; j >= 0; j--) {
    double known = x[j] /= A(j, j);
    for (int i = j - 1; i >= 0; i--) x[i] -= known * A(j, i);
  }
}
KERNEL(forward_by_columns_unit, trsv) {
  FOR(j, n - 1) for (int i = j + 1; i < n; i++) x[i] -= A(i, j) * x[j];
}
KERNEL(forward_unit_from_one, trsv) {
  for (int i = 1; i < n; i++) for (int j = i - 1; j >= 0; j--) x[i] -= A(j, i) * x[j];
}
KERNEL(solve_in_the_wrong_order, any) {
  FOR(i, n) {
    for (int j = i + 1; j < n; j++) x[i] -= A(i, j) * x[j];
    x[i] /= A(i, i);
  }
}
KERNEL(solve_that_reads_its_own_row, any) {
  FOR(i, n) {
    FOR(j, i + 1) x[i] -= 0.5 * A(i, j) * x[j];
    x[i] /= A(i, i);
  }
}
KERNEL(divide_after_scattering, any) {
  FOR(j, n) {
    for (int i = j + 1; i < n; i++) x[i] -= A(i, j) * x[j];
    x[j] /= A(j, j);
  }
}
KERNEL(solve_each_column, trsm) {
  FOR(col, m) FOR(i, n) {
    FOR(j, i) B(i, col) -= A(i, j) * B(j, col);
    B(i, col) /= A(i, i);
  }
}
KERNEL(solve_each_row_by_scattering, trsm) {
  FOR(row, m) {
    FOR(i, n) B(row, i) *= alpha;
    for (int j = n - 1; j >= 0; j--) {
      B(row, j) /= A(j, j);
      FOR(i, j) B(row, i) -= B(row, j) * A(j, i);
    }
  }
}
KERNEL(eliminate_rows_unit, trsm) {
  FOR(j, n) for (int i = j + 1; i < n; i++) FOR(col, m) B(i, col) -= A(i, j) * B(j, col);
}
KERNEL(factorise_in_place, trsv) {
  FOR(i, n) {
    FOR(j, i) {
      FOR(p, j) A(i, j) -= A(i, p) * A(p, j);
      A(i, j) /= A(j, j);
    }
    for (int j = i; j < n; j++) FOR(p, i) A(i, j) -= A(i, p) * A(p, j);
  }
}
KERNEL(eliminate_trailing_block, ger) {
  FOR(p, n) {
    for (int i = p + 1; i < n; i++) A(i, p) /= A(p, p);
    for (int i = p + 1; i < n; i++) for (int j = p + 1; j < n; j++) A(i, j) -= A(i, p) * A(p, j);
  }
}
KERNEL(multiply_in_place, trmv) {
  FOR(i, n) {
    double sum = 0;
    for (int j = i; j < n; j++) sum += A(i, j) * x[j];
    x[i] = sum;
  }
}
KERNEL(multiply_in_place_upwards, trmv) {
  for (int i = n - 1; i >= 0; i--) {
    double sum = 0;
    for (int j = 0; j <= i; j++) sum += A(j, i) * x[j];
    x[i] = sum;
  }
}
KERNEL(multiply_by_columns, trmv) {
  FOR(j, n) {
    double old = x[j];
    FOR(i, j) x[i] += old * A(j, i);
    x[j] *= A(j, j);
  }
}
KERNEL(multiply_into_another, trmv) {
  FOR(i, n) {
    y[i] = A(i, i) * x[i];
    FOR(j, i) y[i] += A(i, j) * x[j];
  }
}
KERNEL(multiply_and_scale_unit, trmm) {
  FOR(i, n) FOR(col, m) {
    for (int j = i + 1; j < n; j++) B(i, col) += A(j, i) * B(j, col);
    B(i, col) *= alpha;
  }
}
KERNEL(multiply_with_factor, trmm) {
  FOR(row, m) FOR(j, n) {
    double scaled = alpha * B(row, j);
    FOR(i, j) B(row, i) += scaled * A(j, i);
    B(row, j) = scaled * A(j, j);
  }
}
KERNEL(multiply_where_not_zero, trmm) {
  FOR(i, n) FOR(col, m) {
    double sum = 0;
    FOR(j, n) if (j >= i) sum += A(i, j) * B(j, col);
    C(i, col) = sum;
  }
}
KERNEL(symmetric_by_choice, symv) {
  FOR(i, n) {
    double sum = 0;
    FOR(j, n) sum += (j <= i ? A(i, j) : A(j, i)) * x[j];
    y[i] = alpha * sum + 2 * y[i];
  }
}
KERNEL(symmetric_by_subscript, symv) {
  FOR(i, n) FOR(j, n) y[i] += A(MIN(i, j), MAX(i, j)) * x[j];
}
KERNEL(symmetric_in_one_pass, symv) {
  FOR(j, n) {
    double scaled = alpha * x[j], sum = 0;
    FOR(i, j) {
      y[i] += scaled * A(j, i);
      sum += A(j, i) * x[i];
    }
    y[j] += scaled * A(j, j) + alpha * sum;
  }
}
KERNEL(symmetric_but_for_the_diagonal, symv) {
  FOR(i, n) for (int j = i; j < n; j++) {
    y[i] += A(i, j) * x[j];
    if (i != j) y[j] += A(i, j) * x[i];
  }
}
KERNEL(diagonal_twice, any) {
  FOR(i, n) FOR(j, i + 1) {
    y[i] += A(i, j) * x[j];
    y[j] += A(i, j) * x[i];
  }
}
KERNEL(symmetric_times_matrix, symm) {
  FOR(i, n) FOR(col, m) {
    double sum = 0;
    FOR(j, i) {
      C(j, col) += alpha * A(i, j) * B(i, col);
      sum += A(i, j) * B(j, col);
    }
    C(i, col) = 0.5 * C(i, col) + alpha * A(i, i) * B(i, col) + alpha * sum;
  }
}
KERNEL(scaled_after_it_was_added_to, any) {
  FOR(i, n) FOR(col, m) {
    double sum = 0;
    for (int j = i + 1; j < n; j++) {
      C(j, col) += A(i, j) * B(i, col);
      sum += A(i, j) * B(j, col);
    }
    C(i, col) = 0.5 * C(i, col) + A(i, i) * B(i, col) + sum;
  }
}
KERNEL(gram_where_below, syrk) {
  FOR(i, n) FOR(j, n) FOR(p, k) if (j <= i) C(i, j) += A(i, p) * A(j, p);
}
KERNEL(gram_mirrored, syrk) {
  for (int j = n - 1; j >= 0; j--) FOR(i, j + 1) {
    C(i, j) = 0;
    FOR(p, k) C(i, j) += A(p, i) * A(p, j);
    C(j, i) = C(i, j) /= k + 1;
  }
}
KERNEL(rank_two_with_common_factor, syr2k) {
  FOR(p, k) FOR(i, n) FOR(j, i + 1) C(i, j) += alpha * (A(i, p) * B(j, p) + A(j, p) * B(i, p));
}
KERNEL(rank_two_over_the_square, gemm) {
  FOR(i, n) FOR(j, n) FOR(p, k) C(i, j) += A(i, p) * B(j, p) + B(i, p) * A(j, p);
}
KERNEL(strict_triangle_of_product, gemm) {
  FOR(i, n) for (int j = i + 1; j < n; j++) FOR(p, k) C(i, j) += A(i, p) * B(p, j);
}
