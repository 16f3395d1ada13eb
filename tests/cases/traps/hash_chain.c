// expect: same
#include "case.h"
#define MIX h ^= h << 13; h ^= h >> 17; h ^= h << 5;
int main(void) {
  int counts[16] = {0};
  for (int i = 0; i < 1000; i++) { unsigned h = i; MIX MIX MIX MIX MIX MIX MIX MIX counts[h % 16]++; }
  for (int i = 0; i < 16; i++) show_int(counts[i]);
}
