/* Sums two signals over a moving window, and prints the highest sum of each. */
#include <stdio.h>
#include <time.h>

enum { WINDOWS = 200000, WIDTH = 2000, HOP = 4, SAMPLES = WINDOWS * HOP + WIDTH };

void sum_visits(int count, int width, const int *visits, long *totals) {
  for (int i = 0; i < count; i++)
    for (int j = 0; j < width; j++)
      totals[i] += visits[i + j];
}

void sum_sound(size_t count, size_t width, size_t hop, const short *sound, long *totals) {
  for (; count > 0; count--, sound += hop) {
    long total = 0;
    for (size_t k = 0; k < width; k++)
      total += sound[k];
    *totals++ = total;
  }
}

static int visits[SAMPLES];
static short sound[SAMPLES];
static long visit_totals[WINDOWS], sound_totals[WINDOWS];

static long highest(const long *totals) {
  long most = totals[0];
  for (int i = 1; i < WINDOWS; i++)
    if (totals[i] > most)
      most = totals[i];
  return most;
}

int main(void) {
  unsigned noise = 1;
  for (int i = 0; i < SAMPLES; i++) {
    noise = noise * 1664525 + 1013904223;
    visits[i] = noise >> 24;
    sound[i] = (int)(noise >> 16) - 32768;
  }

  clock_t start = clock();
  sum_visits(WINDOWS, WIDTH, visits, visit_totals);
  sum_sound(WINDOWS, WIDTH, HOP, sound, sound_totals);
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;

  printf("visits %ld, sound %ld\n", highest(visit_totals), highest(sound_totals));
  printf("%.4f seconds\n", seconds);
  return 0;
}
