// What a checking program calls. __init__.py shows the order.
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum Kind { Integer, Real, Complex, Scratch };
enum { Buckets = 1024 };

typedef struct Nest {
  int64_t id;
  char *place, *rules;
  uint64_t runs, taken, compared, different;
  double largestError;
  struct Nest *sameBucket, *next;
} Nest;

/// One number that the nest writes. A complex element is two.
typedef struct {
  void *address;
  uint64_t saved;
  uint8_t bytes, kind;
} Cell;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Nest *buckets[Buckets], *first, **last = &first;

static _Thread_local struct {
  Nest *nest;
  Cell *cells;
  size_t count, capacity;
  bool called, swapped;
} run;

static void *allocated(void *memory) {
  if (!memory) {
    fputs("smr-check: out of memory\n", stderr);
    abort();
  }
  return memory;
}

/// Up to a semicolon. It is percent-encoded, and fixed-form Fortran may have put blanks into it.
static char *decoded(const char **text) {
  size_t length = 0;
  while ((*text)[length] != ';')
    ++length;
  char *result = allocated(calloc(length + 1, 1)), *out = result;
  for (size_t at = 0; at < length; ++at)
    if ((*text)[at] != ' ')
      *out++ = (*text)[at];
  *out = 0;
  *text += length + 1;
  out = result;
  for (const char *in = result; *in; ++in, ++out) {
    *out = *in;
    if (*in == '%') {
      *out = (char)strtol((char[]){in[1], in[2], 0}, NULL, 16);
      in += 2;
    }
  }
  *out = 0;
  return result;
}

/// False while the original of a nest runs, so that the nests inside it are not counted.
int smr_check_idle(void) { return !run.swapped; }

void smr_check_begin(int64_t id, const char *description) {
  pthread_mutex_lock(&lock);
  Nest *nest = buckets[id % Buckets];
  while (nest && nest->id != id)
    nest = nest->sameBucket;
  if (!nest) {
    nest = allocated(calloc(1, sizeof *nest));
    nest->id = id;
    nest->place = decoded(&description);
    nest->rules = decoded(&description);
    nest->sameBucket = buckets[id % Buckets];
    buckets[id % Buckets] = *last = nest;
    last = &nest->next;
  }
  ++nest->runs;
  pthread_mutex_unlock(&lock);
  run.nest = nest;
  run.called = false;
}

void smr_check_note(void *address, int64_t bytes, int64_t kind) {
  if (kind == Complex || bytes > 8) {
    smr_check_note(address, bytes / 2, kind == Complex ? Real : kind);
    smr_check_note((char *)address + bytes / 2, bytes / 2, kind == Complex ? Real : kind);
    return;
  }
  if (run.count == run.capacity) {
    run.capacity = 2 * run.capacity + 64;
    run.cells = allocated(realloc(run.cells, run.capacity * sizeof(Cell)));
  }
  Cell *cell = &run.cells[run.count++];
  *cell = (Cell){address, 0, (uint8_t)bytes, (uint8_t)kind};
  memcpy(&cell->saved, address, cell->bytes);
}

/// `entry` is where a row's pointer is stored.
void smr_check_note_in_row(const void *entry, int64_t column, int64_t bytes, int64_t kind) {
  char *row;
  memcpy(&row, entry, sizeof row);
  smr_check_note(row + column * bytes, bytes, kind);
}

void smr_check_call(void) { run.called = true; }

/// For a nest that cannot run twice, in the place of its plan.
void smr_check_skip(void) {
  pthread_mutex_lock(&lock);
  ++run.nest->taken;
  pthread_mutex_unlock(&lock);
}

void smr_check_swap(void) {
  // An element may have several cells, so all are read before any is written.
  uint64_t *results = allocated(calloc(run.count + 1, sizeof *results));
  for (size_t n = 0; n < run.count; ++n)
    memcpy(&results[n], run.cells[n].address, run.cells[n].bytes);
  for (size_t n = 0; n < run.count; ++n) {
    memcpy(run.cells[n].address, &run.cells[n].saved, run.cells[n].bytes);
    run.cells[n].saved = results[n];
  }
  free(results);
  run.swapped = true;
}

static double realAt(const void *address, const Cell *cell) {
  float narrow;
  double wide;
  if (cell->bytes == sizeof narrow)
    return memcpy(&narrow, address, sizeof narrow), narrow;
  return memcpy(&wide, address, sizeof wide), wide;
}

static void print(const void *address, const Cell *cell) {
  uint64_t bits = 0;
  int unused = 64 - 8 * cell->bytes;
  memcpy(&bits, address, cell->bytes);
  if (cell->kind == Real)
    fprintf(stderr, "%.*g", cell->bytes == 4 ? 9 : 17, realAt(address, cell));
  else
    fprintf(stderr, "%lld", (long long)((int64_t)(bits << unused) >> unused));
}

/// As a share of `scale`. A NaN and an Inf may turn into each other.
static double errorOf(const Cell *cell, double scale) {
  if (cell->kind == Scratch || !memcmp(cell->address, &cell->saved, cell->bytes))
    return 0;
  if (cell->kind == Integer)
    return INFINITY;
  double original = realAt(cell->address, cell), rewritten = realAt(&cell->saved, cell);
  if (!isfinite(original) || !isfinite(rewritten))
    return isfinite(original) || isfinite(rewritten) ? INFINITY : 0;
  return original == rewritten ? 0 : fabs(original / scale - rewritten / scale);
}

static double largestResult(void) {
  double largest = 0;
  for (const Cell *cell = run.cells; cell < run.cells + run.count; ++cell)
    for (int version = 0; version < 2 && cell->kind == Real; ++version) {
      double size = fabs(realAt(version ? &cell->saved : cell->address, cell));
      largest = isfinite(size) && size > largest ? size : largest;
    }
  return largest;
}

void smr_check_end(int64_t id) {
  if (!run.swapped || run.nest->id != id)
    return;
  const Cell *worst = NULL;
  double scale = largestResult(), largest = 0, worstError = 0;
  for (const Cell *cell = run.cells; cell < run.cells + run.count; ++cell) {
    double error = errorOf(cell, scale);
    largest = error > largest ? error : largest;
    // Half the digits.
    if (error > (cell->bytes == 4 ? 0x1p-12 : 0x1p-26) && error > worstError)
      worst = cell, worstError = error;
  }
  Nest *nest = run.nest;
  pthread_mutex_lock(&lock);
  nest->taken += run.called;
  ++nest->compared;
  nest->largestError = largest > nest->largestError ? largest : nest->largestError;
  if (worst && !nest->different++) {
    fprintf(stderr, "%s: smr-check: %s differs in run %llu: the loop gives ", nest->place,
            nest->rules, (unsigned long long)nest->runs);
    print(worst->address, worst);
    fputs(", but the replacement ", stderr);
    print(&worst->saved, worst);
    fprintf(stderr, " (number %zu of those written)\n", (size_t)(worst - run.cells) + 1);
  }
  pthread_mutex_unlock(&lock);
  free(run.cells);
  memset(&run, 0, sizeof run);
}

__attribute__((destructor)) static void summarise(void) {
  for (const Nest *nest = first; nest; nest = nest->next) {
    fprintf(stderr, "%s: smr-check: %s: replaced in %llu of %llu runs", nest->place, nest->rules,
            (unsigned long long)nest->taken, (unsigned long long)nest->runs);
    if (nest->compared)
      fprintf(stderr, ", different in %llu, largest difference %.2g",
              (unsigned long long)nest->different, nest->largestError);
    fputs(nest->taken && !nest->compared ? ", not compared\n" : "\n", stderr);
  }
}
