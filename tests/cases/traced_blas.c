/* Preloaded, it prints the name of each BLAS routine that a program calls, among the program's results. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

/* More arguments of each class than any routine has, so that all are passed on. */
#define INTEGERS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
#define TRACE_SYMBOL(symbol, family) \
  double symbol(double x, double y, INTEGERS(long)) { \
    double (*routine)(double, double, INTEGERS(long)) = dlsym(RTLD_NEXT, #symbol); \
    puts("call " family); \
    return routine(x, y, INTEGERS()); \
  }
#define TRACE_AS(name, family) TRACE_SYMBOL(cblas_##name, family) TRACE_SYMBOL(scipy_cblas_##name, family)
#define TRACE_REAL(name) TRACE_AS(s##name, #name) TRACE_AS(d##name, #name)
#define TRACE_COMPLEX(name, family) TRACE_AS(c##name, family) TRACE_AS(z##name, family)
#define TRACE(name) TRACE_REAL(name) TRACE_COMPLEX(name, #name)

TRACE(axpy) TRACE(scal) TRACE(copy) TRACE(swap) TRACE(gemv) TRACE(gemm) TRACE(syrk) TRACE(trsv) TRACE(trsm)
TRACE_REAL(dot) TRACE_REAL(asum) TRACE_REAL(ger)
TRACE_COMPLEX(dotu_sub, "dot") TRACE_COMPLEX(dotc_sub, "dot") TRACE_COMPLEX(geru, "ger") TRACE_COMPLEX(gerc, "ger")
