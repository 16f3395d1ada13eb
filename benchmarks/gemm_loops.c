/* Three spellings of c = a * b. `restrict` and constant sizes M, N and K are the optimisers' best
   case: with sizes that are known only at run time, Polly gives these nests up. */

void ijk_accumulator(const double *restrict a, const double *restrict b, double *restrict c) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int p = 0; p < K; p++)
        sum += a[i * K + p] * b[p * N + j];
      c[i * N + j] = sum;
    }
}

void ijk_arrays(const double a[restrict M][K], const double b[restrict K][N],
                double c[restrict M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      c[i][j] = 0;
      for (int p = 0; p < K; p++)
        c[i][j] += a[i][p] * b[p][j];
    }
}

void ikj(const double *restrict a, const double *restrict b, double *restrict c) {
  for (int i = 0; i < M; i++) {
    for (int j = 0; j < N; j++)
      c[i * N + j] = 0;
    for (int p = 0; p < K; p++)
      for (int j = 0; j < N; j++)
        c[i * N + j] += a[i * K + p] * b[p * N + j];
  }
}
