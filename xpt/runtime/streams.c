// The bytes behind inputs and outputs: whole in memory, or a window on a file.
#define _GNU_SOURCE
#include "machine.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
  WriteBytes = 1 << 18,
  HugeBytes = 1 << 22,
  ExpectedGrowth = 16,
  MaxExpectedBytes = 1 << 30,
  PatienceMilliseconds = 2,
  TopUpMilliseconds = 50
};

static bool systemFailed(Machine *machine, const char *verb, enum XptLayout kind, int64_t number) {
  machine->systemError = errno;
  return stop(machine, "cannot %s '%s': %s", verb, nameOf(machine, kind, number), strerror(errno));
}

static bool isReady(int file, short event, int milliseconds) {
  return poll(&(struct pollfd){file, event, 0}, 1, milliseconds) > 0;
}

/// After a failed call. A descriptor that the caller shares may be non-blocking.
static bool isWorthRetrying(int file, short event) {
  return errno == EINTR || (errno == EAGAIN && (isReady(file, event, -1) || errno == EINTR));
}

/// Drops what has been consumed, to leave room for a window.
static bool slide(Machine *machine, int64_t input, size_t window) {
  Source *source = &machine->sources[input];
  uint64_t offset = offsetIn(machine, input);
  size_t kept = (size_t)(source->origin + source->size - offset);
  size_t capacity = source->capacity > window ? source->capacity : window;
  bool isPinned = source->pinned && source->data == source->pinned;
  uint8_t *data = capacity > source->capacity || isPinned ? malloc(capacity) : source->data;
  if (!data)
    return systemFailed(machine, "read", XptInputs, input);
  if (kept)
    memmove(data, machine->inputs[input].at, kept);
  if (data != source->data && !isPinned)
    free(source->data);
  source->data = data, source->size = kept, source->capacity = capacity, source->origin = offset;
  seek(machine, input, offset);
  return true;
}

static bool readMore(Machine *machine, int64_t input, size_t window) {
  Source *source = &machine->sources[input];
  ssize_t count;
  while ((count = read(source->file, source->data + source->size, window - source->size)) < 0)
    if (!isWorthRetrying(source->file, POLLIN))
      return systemFailed(machine, "read", XptInputs, input);
  source->size += (size_t)count;
  source->ended = count == 0;
  seek(machine, input, offsetIn(machine, input));
  return true;
}

bool refill(Machine *machine, int64_t input, size_t window) {
  return slide(machine, input, window) && readMore(machine, input, window);
}

static int64_t milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool topUp(Machine *machine, size_t window) {
  Source *source = machine->sources;
  if (source->ended || source->origin + source->size - offsetIn(machine, 0) >= window / 2)
    return true;
  if (!flushAll(machine) || !slide(machine, 0, window))
    return false;
  int64_t deadline = milliseconds() + TopUpMilliseconds;
  while (!source->ended && source->size < window && milliseconds() < deadline &&
         isReady(source->file, POLLIN, PatienceMilliseconds))
    if (!readMore(machine, 0, window))
      return false;
  return true;
}

static bool writeAll(Machine *machine, int64_t output, const uint8_t *data, size_t size) {
  int file = machine->sinks[output].file;
  while (size) {
    ssize_t count = write(file, data, size);
    if (count < 0 && !isWorthRetrying(file, POLLOUT))
      return systemFailed(machine, "write", XptOutputs, output);
    if (count > 0)
      data += count, size -= (size_t)count;
  }
  return true;
}

/// The cursor stays, because generated code may hold it in a register.
static bool flush(Machine *machine, int64_t output) {
  Sink *sink = &machine->sinks[output];
  if (sink->file < 0)
    return true;
  size_t start = sink->flushed;
  sink->flushed = (size_t)(machine->outputs[output].at - sink->data);
  return writeAll(machine, output, sink->data + start, sink->flushed - start);
}

bool flushAll(Machine *machine) {
  bool isWritten = true;
  for (int64_t output = 0; output < countOf(machine, XptOutputs); ++output)
    isWritten &= flush(machine, output);
  return isWritten;
}

bool writeThrough(Machine *machine, int64_t output, const uint8_t *data, size_t size) {
  return flush(machine, output) && writeAll(machine, output, data, size);
}

/// Faults on small pages would take longer than filling them. The advice covers the whole mapping,
/// so that realloc can still move it without copying.
static void preferHugePages(uint8_t *data) {
  uintptr_t start = (uintptr_t)data & -(uintptr_t)sysconf(_SC_PAGESIZE);
  madvise((void *)start, (uintptr_t)data + malloc_usable_size(data) - start, MADV_HUGEPAGE);
}

bool makeRoom(Machine *machine, int64_t output, size_t bytes) {
  Sink *sink = &machine->sinks[output];
  Cursor *cursor = &machine->outputs[output];
  if ((size_t)(cursor->end - cursor->at) >= bytes)
    return true;
  size_t used = (size_t)(cursor->at - sink->data), capacity = WriteBytes;
  if (sink->file >= 0) {
    if (!flush(machine, output))
      return false;
    used = sink->flushed = 0;
    cursor->at = sink->data;
    if (sink->capacity >= bytes)
      return true;
  } else if (!machine->allowance && countOf(machine, XptInputs)) {
    // Pages that are never touched cost nothing, and moving those that are breaks up huge ones.
    capacity = machine->sources[0].size * ExpectedGrowth;
    capacity = capacity < MaxExpectedBytes ? capacity : MaxExpectedBytes;
  }
  size_t least =
      ((used + bytes > 2 * sink->capacity ? used + bytes : 2 * sink->capacity) + 63) / 64 * 64;
  capacity = capacity > least ? capacity / 64 * 64 : least;
  if (machine->allowance && capacity > machine->allowance)
    return false;
  pthread_rwlock_wrlock(&machine->moving);
  uint8_t *data = realloc(sink->data, capacity);
  data = data ? data : realloc(sink->data, capacity = least);
  pthread_rwlock_unlock(&machine->moving);
  if (!data)
    return systemFailed(machine, "keep", XptOutputs, output);
  if (capacity >= HugeBytes)
    preferHugePages(data);
  sink->data = data, sink->capacity = capacity;
  *cursor = (Cursor){data + used, data + capacity};
  return true;
}
