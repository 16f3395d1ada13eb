// expect: same
#include "case.h"
#define PACKING 1
#pragma pack(push, PACKING)
struct record { char tag; double value; };
#pragma pack(pop)
int main(void) {
  double *x = doubles(500, 1);
  for (int i = 0; i < 500; i++) x[i] *= 3;
  show_doubles(x, 500); show_int(sizeof(struct record));
}
