/* Stands between a program and BLAS, and notes which routines are called. ROUTINES lists them. */
#define _GNU_SOURCE
#include <dlfcn.h>

/* On x86-64 and AArch64, these registers and stack slots carry the arguments of any routine. */
#define FOUR(type, x) type x##0, type x##1, type x##2, type x##3
#define ALL(real, word) FOUR(real, f), FOUR(word, a), FOUR(word, b), FOUR(word, c), FOUR(word, d)

#define ROUTINE(name) \
  int called_##name; \
  double name(ALL(double, long)) { \
    static __typeof__(name) *real; \
    if (!real) real = dlsym(RTLD_NEXT, #name); \
    called_##name = 1; \
    return real(ALL(, )); \
  }

ROUTINES
