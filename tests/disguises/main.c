/* Runs the kernel that is named on one input or on all, and writes its memory after each. */
#define _GNU_SOURCE
#include "kernel.h"
#include <dlfcn.h>
#include <stdio.h>

enum { LD = 107, MATRIX = LD * LD };
enum { PLAIN, NAN_IN_A, NAN_IN_B, ZEROS, SHARED, SHORT_ROWS };
static const struct { int m, n, k, tile, kind; } inputs[] = {
    {73, 101, 67, 16, PLAIN},   {72, 96, 64, 8, PLAIN},      {70, 99, 66, 200, PLAIN}, {1, 1, 1, 1, PLAIN},
    {0, 80, 70, 3, PLAIN},      {80, 0, 70, 3, PLAIN},       {80, 70, 0, 3, PLAIN},    {80, 70, 1, 3, PLAIN},
    {2, 3, 100, 5, PLAIN},      {73, 101, 67, 7, NAN_IN_A},  {73, 101, 67, 7, NAN_IN_B},
    {73, 101, 67, 7, ZEROS},    {73, 70, 67, 7, SHARED},     {73, 70, 67, 7, SHORT_ROWS}};
static double memory[3 * MATRIX + 4 * LD];
typedef KERNEL(kernel, any);

int main(int count, char **arguments) {
  kernel *chosen = (kernel *)dlsym(RTLD_DEFAULT, arguments[1]);
  for (size_t number = 0; number < (count > 2 ? 1 : sizeof inputs / sizeof *inputs); number++) {
    int kind = inputs[number].kind, ld = kind == SHORT_ROWS ? 61 : LD;
    double *a = memory, *b = a + MATRIX, *c = b + MATRIX, *x = c + MATRIX, *y = x + 2 * LD;
    unsigned long state = number;
    for (size_t i = 0; i < sizeof memory / sizeof *memory; i++)
      memory[i] = ((double)((state = state * 6364136223846793005UL + 1442695040888963407UL) >> 40) / (1 << 23) - 1) / 64;
    FOR(i, LD) A(i, i) += 1;
    if (kind == ZEROS) FOR(i, LD) x[i] = 0, B(i, 5) = B(5, i) = 0;
    if (kind == NAN_IN_A || kind == ZEROS) A(40, 30) = A(20, 50) = NAN;
    if (kind == NAN_IN_B) B(40, 30) = x[33] = INFINITY, A(45, 40) = A(40, 45) = A(45, 33) = A(33, 45) = 0;
    if (kind == SHARED) c = b + 3, y = x + 1;
    chosen(inputs[number].m, inputs[number].n, inputs[number].k, ld, inputs[number].tile, 0.75, a, b, c, x, y);
    fwrite(memory, sizeof memory, 1, stdout);
  }
}
