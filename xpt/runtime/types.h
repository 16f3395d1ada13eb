#ifndef XPT_TYPES
#define XPT_TYPES

#include <stddef.h>
#include <stdint.h>

/* Sizes are in bytes. */
typedef struct {
  const void *data;
  size_t size;
} xpt_input;

/* The caller releases `data` with free(). */
typedef struct {
  void *data;
  size_t size;
} xpt_output;

typedef struct {
  /* After an error: its cause, its place in the program, and how much of the first input was read.
   */
  char message[512];
  int line, column;
  uint64_t offset;
  /* The errno, if reading or writing failed. */
  int system_error;
  /* Why threads did not help; empty if they did. */
  char remark[256];
  /* How many chunks were run from a guessed state, and how many of those had to be run again. */
  uint64_t chunks, redone;
} xpt_report;

#endif
