/* The tests of a guard, as dialects/Smr.td defines them. This text is put in front of a file that
   has already been preprocessed, so it is C89 with GNU built-ins, and has no directives. */

/* How far a view reaches below and above its first element, in elements. `period` is its longest
   stride, and `repeated` how much of the reach is due to that. */
typedef struct {
  long below, above, period, repeated;
  int measurable;
} smr_reach;

static __inline__ smr_reach smr_point(void) {
  smr_reach reach = {0, 0, 0, 0, 1};
  return reach;
}

static __inline__ smr_reach smr_along(long size, long stride, smr_reach reach) {
  long distance;
  if (size < 1 || __builtin_mul_overflow(size - 1, stride, &distance) || distance < -(1L << 54) ||
      distance > 1L << 54) {
    reach.measurable = 0;
    return reach;
  }
  if (size > 1 && __builtin_labs(stride) > reach.period) {
    reach.period = __builtin_labs(stride);
    reach.repeated = __builtin_labs(distance);
  }
  if (distance < 0)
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
  long distance = (long)((unsigned long)b - (unsigned long)a), a_length, b_length, period;
  if (!a_reach.measurable || !b_reach.measurable)
    return 0;
  distance += b_reach.below * b_bytes - a_reach.below * a_bytes;
  a_length = (a_reach.above - a_reach.below + 1) * a_bytes;
  b_length = (b_reach.above - b_reach.below + 1) * b_bytes;
  if (distance >= a_length || distance <= -b_length)
    return 1;
  period = a_reach.period * a_bytes;
  if (b_reach.period * b_bytes > period)
    period = b_reach.period * b_bytes;
  if (period == 0)
    return 0;
  if (a_reach.period * a_bytes == period)
    a_length -= a_reach.repeated * a_bytes;
  if (b_reach.period * b_bytes == period)
    b_length -= b_reach.repeated * b_bytes;
  distance = (distance % period + period) % period;
  return distance >= a_length && distance + b_length <= period;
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

/* The exponent is read as bits, so that -ffinite-math-only cannot remove a test. It is moved to the
   top of the word, where adding one to that of NaN and Inf carries into the sign. */
static __inline__ unsigned long smr_exponent(const char *number, long bytes) {
  unsigned long wide;
  unsigned int narrow;
  if (bytes == 8) {
    __builtin_memcpy(&wide, number, 8);
    return wide & 0x7ffUL << 52;
  }
  __builtin_memcpy(&narrow, number, 4);
  return (unsigned long)(narrow & 0xffU << 23) << 32;
}

static __inline__ int smr_finite_row(const char *row, long bytes, long count, long stride) {
  unsigned long carries = 0, one = bytes == 8 ? 1UL << 52 : 1UL << 55;
  long i;
  if (stride == bytes)
    for (i = 0; i < count; i++)
      carries |= smr_exponent(row + i * bytes, bytes) + one;
  else
    for (i = 0; i < count; i++)
      carries |= smr_exponent(row + i * stride, bytes) + one;
  return !(carries >> 63);
}

/* An element has `bytes` and is made of `parts` numbers. */
static __inline__ int smr_finite(const void *start, long bytes, long parts, long planes,
                                 long plane_stride, long rows, long row_stride, long columns,
                                 long stride, long growth) {
  long plane, row, part;
  if (!growth && row_stride == 1) {
    row = rows, rows = columns, columns = row;
    row_stride = stride, stride = 1;
  }
  for (plane = 0; plane < planes; plane++)
    for (row = 0; row < rows; row++)
      for (part = 0; part < parts; part++)
        if (!smr_finite_row((const char *)start + (plane * plane_stride + row * row_stride) * bytes +
                                part * (bytes / parts),
                            bytes / parts, columns + row * growth, stride * bytes))
          return 0;
  return 1;
}

static __inline__ int smr_invertible(const void *start, long bytes, long parts, long count,
                                     long stride) {
  long i, size = bytes / parts;
  for (i = 0; i < count; i++) {
    const char *element = (const char *)start + i * stride * bytes;
    if (!smr_exponent(element, size) && !smr_exponent(element + bytes - size, size))
      return 0;
  }
  return 1;
}

static __inline__ float _Complex smr_complexf(float real_part, float imaginary_part) {
  float _Complex number;
  __real__ number = real_part, __imag__ number = imaginary_part;
  return number;
}

static __inline__ double _Complex smr_complex(double real_part, double imaginary_part) {
  double _Complex number;
  __real__ number = real_part, __imag__ number = imaginary_part;
  return number;
}

static __inline__ void *smr_allocate(long count, long bytes) {
  return count > 0 && count < 1L << 54 ? __builtin_malloc((unsigned long)(count * bytes)) : (void *)0;
}
