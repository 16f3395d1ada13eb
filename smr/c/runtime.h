/* The tests of a guard, as dialects/Smr.td defines them. This text is put in front of a file that
   has already been preprocessed, so it is C89 with GNU built-ins, and has no directives. */

/* How far a view reaches below and above its first element, in elements. */
typedef struct {
  long below, above;
  int measurable;
} smr_reach;

static __inline__ smr_reach smr_point(void) {
  smr_reach reach = {0, 0, 1};
  return reach;
}

static __inline__ smr_reach smr_along(long size, long stride, smr_reach reach) {
  long distance;
  if (size < 1 || __builtin_mul_overflow(size - 1, stride, &distance) || distance < -(1L << 54) ||
      distance > 1L << 54)
    reach.measurable = 0;
  else if (distance < 0)
    reach.below += distance;
  else
    reach.above += distance;
  return reach;
}

static __inline__ smr_reach smr_vector(long size, long stride) {
  return smr_along(size, stride, smr_point());
}

static __inline__ smr_reach smr_matrix(long rows, long row_stride, long columns, long stride) {
  return smr_along(rows, row_stride, smr_vector(columns, stride));
}

static __inline__ int smr_disjoint(const void *a, long a_bytes, smr_reach a_reach, const void *b,
                                   long b_bytes, smr_reach b_reach) {
  long distance = (long)((unsigned long)b - (unsigned long)a);
  return a_reach.measurable && b_reach.measurable &&
         (distance >= (a_reach.above + 1) * a_bytes - b_reach.below * b_bytes ||
          distance <= a_reach.below * a_bytes - (b_reach.above + 1) * b_bytes);
}

static __inline__ int smr_within(long low, long high, long start, smr_reach reach) {
  return reach.measurable && low - reach.below <= start && start <= high - reach.above;
}

/* Whether one of two dimensions of a measurable view steps over all of the other. */
static __inline__ int smr_nested(long a_size, long a_stride, long b_size, long b_stride) {
  return a_size == 1 || b_size == 1 ||
         __builtin_labs(a_stride) >= __builtin_labs(b_stride) * b_size ||
         __builtin_labs(b_stride) >= __builtin_labs(a_stride) * a_size;
}

/* `shape` holds a size and a stride for each dimension. The exponent is read as bits, so that
   -ffinite-math-only cannot remove the test. */
static __inline__ int smr_finite(const void *start, long bytes, int rank, const long *shape) {
  const char *element = (const char *)start;
  long count = rank ? shape[0] : 1, step = rank ? shape[1] * bytes : 0, i;
  int finite = 1;
  for (i = 0; i < count; i++) {
    unsigned long wide;
    unsigned int narrow;
    if (rank > 1) {
      finite &= smr_finite(element + i * step, bytes, rank - 1, shape + 2);
    } else if (bytes == 8) {
      __builtin_memcpy(&wide, element + i * step, 8);
      finite &= (wide >> 52 & 0x7ff) != 0x7ff;
    } else {
      __builtin_memcpy(&narrow, element + i * step, 4);
      finite &= (narrow >> 23 & 0xff) != 0xff;
    }
  }
  return finite;
}
