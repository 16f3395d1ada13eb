/* One layer of a neural network: a batch of samples times a matrix of weights. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void multiply(int m, int n, int k, const double *a, const double *b, double *c) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int p = 0; p < k; p++)
        sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
}

static double *random_matrix(int rows, int columns) {
  double *matrix = malloc(sizeof(double) * rows * columns);
  if (!matrix)
    abort();
  for (int i = 0; i < rows * columns; i++)
    matrix[i] = 2.0 * rand() / RAND_MAX - 1;
  return matrix;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
  int samples = 900, inputs = 1500, outputs = 700;
  double *x = random_matrix(samples, inputs);
  double *weights = random_matrix(inputs, outputs);
  double *y = random_matrix(samples, outputs);

  double start = seconds();
  multiply(samples, outputs, inputs, x, weights, y);
  printf("%.6f seconds\n", seconds() - start);

  for (int i = 0; i < samples * outputs; i++)
    printf("%.17g\n", y[i]);
  free(x);
  free(weights);
  free(y);
  return 0;
}
