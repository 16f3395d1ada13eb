/* Runs NEST on the input in input.bin, and prints every number in memory that it changes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void NEST(int *sizes, void *scalars, void *a, void *b, void *c, void *d, void *bias, void *live);

int main(void) {
  int sizes[] = {SIZES}, offsets[] = {OFFSETS};
  static REAL before[LENGTH * PARTS], after[LENGTH * PARTS];
  REAL *at[6];
  FILE *input = fopen("input.bin", "rb");
  if (!input || fread(before, sizeof before, 1, input) != 1) return 1;
  memcpy(after, before, sizeof before);
  for (int i = 0; i < 6; i++) at[i] = after + offsets[i] * PARTS;
  NEST(sizes, after, at[0], at[1], at[2], at[3], at[4], at[5]);
  for (int i = 0; i < LENGTH * PARTS; i++)
    if (memcmp(before + i, after + i, sizeof(REAL))) printf("%d %g\n", i / PARTS, after[i] + 0.0);
}
