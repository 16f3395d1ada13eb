// How transducers.py calls the scalar loops. Each gives false on bad input.
// A program's parameters are macros such as HISTOGRAM_BINS, as they are constants to xpt too.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/// An output comes with room for the worst case, unless the loop checks, and leaves with its size.
typedef struct {
  void *data;
  size_t bytes;
} Stream;

static inline bool finish(Stream *output, const void *end) {
  output->bytes = (size_t)((const char *)end - (const char *)output->data);
  return true;
}
