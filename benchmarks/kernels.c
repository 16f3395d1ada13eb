/* Dense kernels as people write them. Each reads a and b, and updates c. `restrict` and the constant
   sizes M, N and K are the optimisers' best case. */

#define IN(name, rows, columns) const double name[restrict rows][columns]
#define OUT(name, rows, columns) double name[restrict rows][columns]
#define MIN(x, y) ((x) < (y) ? (x) : (y))

void product(IN(a, M, K), IN(b, K, N), OUT(c, M, N)) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int p = 0; p < K; p++) sum += a[i][p] * b[p][j];
      c[i][j] = 2 * sum + 0.5 * c[i][j];
    }
}

/* A change of basis: c = a' b a. */
void chained_products(IN(a, K, M), IN(b, K, K), OUT(c, M, M)) {
  static double half[K][M];
  for (int i = 0; i < K; i++) {
    for (int j = 0; j < M; j++) half[i][j] = 0;
    for (int p = 0; p < K; p++)
      for (int j = 0; j < M; j++) half[i][j] += b[i][p] * a[p][j];
  }
  for (int i = 0; i < M; i++) {
    for (int j = 0; j < M; j++) c[i][j] = 0;
    for (int p = 0; p < K; p++)
      for (int j = 0; j < M; j++) c[i][j] += a[p][i] * half[p][j];
  }
}

void syrk(IN(a, N, K), const void *unused, OUT(c, N, N)) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      double sum = 0;
      for (int p = 0; p < K; p++) sum += a[i][p] * a[j][p];
      c[i][j] -= sum;
    }
}

void syr2k(IN(a, K, N), IN(b, K, N), OUT(c, N, N)) {
  for (int p = 0; p < K; p++)
    for (int i = 0; i < N; i++)
      for (int j = i; j < N; j++) c[i][j] += a[p][i] * b[p][j] + b[p][i] * a[p][j];
}

/* Only the lower triangle of a is stored. */
void symm(IN(a, N, N), IN(b, N, M), OUT(c, N, M)) {
  for (int i = 0; i < N; i++) {
    for (int p = 0; p < i; p++)
      for (int j = 0; j < M; j++) {
        c[i][j] += a[i][p] * b[p][j];
        c[p][j] += a[i][p] * b[i][j];
      }
    for (int j = 0; j < M; j++) c[i][j] += a[i][i] * b[i][j];
  }
}

/* c = upper(a) c, in place. */
void trmm(IN(a, N, N), const void *unused, OUT(c, N, M)) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) {
      double sum = a[i][i] * c[i][j];
      for (int p = i + 1; p < N; p++) sum += a[i][p] * c[p][j];
      c[i][j] = sum;
    }
}

/* Forward substitution, for M right-hand sides at once. */
void triangular_solve(IN(a, N, N), const void *unused, OUT(c, N, M)) {
  for (int i = 0; i < N; i++) {
    for (int p = 0; p < i; p++)
      for (int j = 0; j < M; j++) c[i][j] -= a[i][p] * c[p][j];
    for (int j = 0; j < M; j++) c[i][j] /= a[i][i];
  }
}

enum { X = 25, Y = M / X, U = 30, V = K / U };

void tensor_contraction(const double a[restrict X][Y][U][V], const double b[restrict U][V][N],
                        double c[restrict X][Y][N]) {
  for (int x = 0; x < X; x++)
    for (int y = 0; y < Y; y++)
      for (int u = 0; u < U; u++)
        for (int v = 0; v < V; v++)
          for (int j = 0; j < N; j++) c[x][y][j] += a[x][y][u][v] * b[u][v][j];
}

/* Of K samples of N variables. */
void covariance(IN(samples, K, N), const void *unused, OUT(c, N, N)) {
  static double centred[N][K];
  for (int i = 0; i < N; i++) {
    double total = 0;
    for (int p = 0; p < K; p++) total += samples[p][i];
    for (int p = 0; p < K; p++) centred[i][p] = samples[p][i] - total / K;
  }
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      double sum = 0;
      for (int p = 0; p < K; p++) sum += centred[i][p] * centred[j][p];
      c[i][j] = sum / (K - 1);
    }
  for (int i = 0; i < N; i++)
    for (int j = i + 1; j < N; j++) c[i][j] = c[j][i];
}

enum { TILE = 64 };

void tiled_product(IN(a, M, K), IN(b, K, N), OUT(c, M, N)) {
  for (int i0 = 0; i0 < M; i0 += TILE)
    for (int p0 = 0; p0 < K; p0 += TILE)
      for (int j0 = 0; j0 < N; j0 += TILE)
        for (int i = i0; i < MIN(i0 + TILE, M); i++)
          for (int p = p0; p < MIN(p0 + TILE, K); p++)
            for (int j = j0; j < MIN(j0 + TILE, N); j++) c[i][j] += a[i][p] * b[p][j];
}

void unrolled_product(IN(a, M, K), IN(b, K, N), OUT(c, M, N)) {
  for (int i = 0; i < M; i++) {
    int p = 0;
    for (; p + 4 <= K; p += 4)
      for (int j = 0; j < N; j++)
        c[i][j] += a[i][p] * b[p][j] + a[i][p + 1] * b[p + 1][j] + a[i][p + 2] * b[p + 2][j] +
                   a[i][p + 3] * b[p + 3][j];
    for (; p < K; p++)
      for (int j = 0; j < N; j++) c[i][j] += a[i][p] * b[p][j];
  }
}
