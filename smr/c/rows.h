/* Gives matrices of row pointers a start and a stride. Like runtime.h, this is C89 and C++ with GNU
   built-ins. All sizes are tested to be below 2^31 before they are multiplied. */

typedef struct {
  char *start;
  long stride; /* in elements */
  const char *pointers;
  long step, bytes;
  long top, bottom, left, right; /* the box around what is touched, ends included */
  double touched;
  int written, packed;
} smr_rows;

/* The elements (row, column) + u * down + v * across, for u < count and v < length + u * growth. */
typedef struct {
  smr_rows *table;
  long written, row, column, down[2], count, across[2], length, growth;
} smr_region;

/* A range of addresses. The guard does not see where a hidden one is, and so cannot test it. */
typedef struct {
  unsigned long low, high;
  int written, hidden;
} smr_span;

typedef struct {
  smr_rows *tables;
  smr_region *regions;
  smr_span *spans;
  long table_count, region_count, span_count;
  int sound;
  char *memory;
} smr_layout;

static __inline__ int smr_small(long value) { return -(1L << 30) < value && value < 1L << 30; }

static __inline__ void smr_begin(smr_layout *all, smr_rows *tables, long count, smr_region *regions,
                                 smr_span *spans) {
  __builtin_memset(all, 0, sizeof *all);
  __builtin_memset(tables, 0, count * sizeof *tables);
  all->tables = tables, all->table_count = count, all->regions = regions, all->spans = spans;
  all->sound = 1;
}

static __inline__ void smr_note_table(smr_layout *all, long number, const void *pointers, long step,
                                      long bytes) {
  smr_rows *table = all->tables + number;
  table->pointers = (const char *)pointers, table->step = step, table->bytes = bytes;
}

static __inline__ void smr_include(smr_region *region, long u, long v) {
  smr_rows *table = region->table;
  long row = region->row + u * region->down[0] + v * region->across[0];
  long column = region->column + u * region->down[1] + v * region->across[1];
  int first = table->touched == 0;
  table->top = first || row < table->top ? row : table->top;
  table->bottom = first || row > table->bottom ? row : table->bottom;
  table->left = first || column < table->left ? column : table->left;
  table->right = first || column > table->right ? column : table->right;
  table->touched += 1;
}

static __inline__ void smr_note_region(smr_layout *all, long number, long written, long row,
                                       long column, long down_rows, long down_columns, long count,
                                       long across_rows, long across_columns, long length,
                                       long growth) {
  smr_region *region = all->regions + all->region_count++;
  long first, last;
  all->sound = all->sound && smr_small(row) && smr_small(column) && smr_small(down_rows) &&
               smr_small(down_columns) && smr_small(count) && smr_small(across_rows) &&
               smr_small(across_columns) && smr_small(length) && smr_small(growth) &&
               smr_small(growth * count) && count > 0;
  if (!all->sound)
    return;
  region->table = all->tables + number, region->written = written;
  region->row = row, region->column = column, region->count = count;
  region->down[0] = down_rows, region->down[1] = down_columns;
  region->across[0] = across_rows, region->across[1] = across_columns;
  region->length = length, region->growth = growth;
  /* The lines at one end of a triangle may be empty. */
  for (first = 0; first < count && length + first * growth < 1;)
    first++;
  for (last = count - 1; last > first && length + last * growth < 1;)
    last--;
  if (!(all->sound = first < count))
    return;
  smr_include(region, first, 0), smr_include(region, first, length + first * growth - 1);
  smr_include(region, last, 0), smr_include(region, last, length + last * growth - 1);
  region->table->touched += (double)(last - first + 1) * (double)(2 * length + (first + last) * growth) / 2;
  region->table->written |= (int)written;
}

static __inline__ void smr_note_span(smr_layout *all, const void *start, long bytes, long written) {
  smr_span *span = all->spans + all->span_count++;
  span->low = (unsigned long)start, span->high = span->low + bytes;
  span->written = (int)written, span->hidden = 0;
}

static __inline__ void smr_note_dimension(smr_layout *all, long size, long stride, long bytes) {
  smr_span *span = all->spans + all->span_count - 1;
  smr_reach reach = smr_vector(size, stride);
  all->sound = all->sound && reach.measurable && span->low >= (unsigned long)(-reach.below * bytes);
  span->low += reach.below * bytes, span->high += reach.above * bytes;
}

static __inline__ void smr_note_loop(double *work, long extent) { *work *= (double)extent; }

static __inline__ unsigned long smr_row(const smr_rows *table, long row) {
  unsigned long address;
  __builtin_memcpy(&address, table->pointers + row * table->step, sizeof address);
  return address;
}

/* Uses the rows where they are, if they are evenly spaced and do not overlap. */
static __inline__ int smr_in_place(smr_rows *table) {
  unsigned long first = smr_row(table, table->top), width = (table->right - table->left + 1) * table->bytes;
  unsigned long gap = table->top < table->bottom ? smr_row(table, table->top + 1) - first : width;
  long row;
  if (gap < width || gap >= 1UL << 30 || gap % table->bytes)
    return 0;
  for (row = table->top + 2; row <= table->bottom; row++)
    if (smr_row(table, row) != first + (row - table->top) * gap)
      return 0;
  table->stride = (long)gap / table->bytes;
  table->start = (char *)(first - table->top * gap);
  return 1;
}

static __inline__ smr_span smr_span_of_box(const smr_rows *table) {
  smr_span span;
  span.low = smr_row(table, table->top) + table->left * table->bytes;
  span.high = smr_row(table, table->bottom) + (table->right + 1) * table->bytes;
  span.written = table->written, span.hidden = 0;
  return span;
}

static __inline__ smr_span smr_span_of_pointers(const smr_rows *table) {
  smr_span span;
  span.low = (unsigned long)table->pointers + table->top * table->step;
  span.high = (unsigned long)table->pointers + table->bottom * table->step + sizeof(void *);
  span.written = 0, span.hidden = 1;
  return span;
}

static __inline__ void smr_sift(smr_span *heap, long parent, long count) {
  smr_span sinking = heap[parent];
  long child;
  for (; (child = 2 * parent + 1) < count; parent = child) {
    child += child + 1 < count && heap[child + 1].low > heap[child].low;
    if (heap[child].low <= sinking.low)
      break;
    heap[parent] = heap[child];
  }
  heap[parent] = sinking;
}

/* Whether no two spans meet of which one is written and one is hidden. Sorts them. */
static __inline__ int smr_apart(smr_span *spans, long count) {
  unsigned long ends[4] = {0, 0, 0, 0}; /* by kind: the highest so far */
  long i;
  int kind, other;
  for (i = count / 2; i-- > 0;)
    smr_sift(spans, i, count);
  for (i = count; --i > 0;) {
    smr_span largest = spans[0];
    spans[0] = spans[i], spans[i] = largest;
    smr_sift(spans, 0, i);
  }
  for (i = 0; i < count; i++) {
    kind = spans[i].written | spans[i].hidden << 1;
    for (other = 0; other < 4; other++)
      if ((kind | other) == 3 && spans[i].low < ends[other])
        return 0;
    if (spans[i].high > ends[kind])
      ends[kind] = spans[i].high;
  }
  return 1;
}

typedef enum { smr_measure, smr_copy_in, smr_copy_out } smr_action;

/* Visits each run of adjacent elements. To measure is to widen the span of its row in `rows`. */
static __inline__ void smr_visit(const smr_region *region, smr_action action, smr_span *rows) {
  const smr_rows *table = region->table;
  long u, v, bytes = table->bytes;
  for (u = 0; u < region->count; u++) {
    long length = region->length + u * region->growth;
    long run = region->across[0] == 0 && region->across[1] == 1 ? length : 1;
    for (v = 0; v < length; v += run) {
      long row = region->row + u * region->down[0] + v * region->across[0];
      long column = region->column + u * region->down[1] + v * region->across[1];
      unsigned long theirs = smr_row(table, row) + column * bytes;
      unsigned long ours = (unsigned long)table->start + (row * table->stride + column) * bytes;
      if (action == smr_copy_in)
        __builtin_memcpy((void *)ours, (void *)theirs, run * bytes);
      else if (action == smr_copy_out)
        __builtin_memcpy((void *)theirs, (void *)ours, run * bytes);
      else {
        smr_span *span = rows + (row - table->top);
        span->low = !span->high || theirs < span->low ? theirs : span->low;
        span->high = theirs + run * bytes > span->high ? theirs + run * bytes : span->high;
        span->written |= (int)region->written, span->hidden = table->packed;
      }
    }
  }
}

/* `spans` has room for those that were noted, and for each table's pointers and its box or rows. */
static __inline__ int smr_independent(const smr_layout *all, smr_span *spans, int by_rows) {
  const smr_rows *table;
  long count = all->span_count, i;
  __builtin_memmove(spans, all->spans, count * sizeof *spans);
  for (table = all->tables; table < all->tables + all->table_count; table++) {
    long height = table->bottom - table->top + 1;
    if (!table->bytes)
      continue;
    spans[count++] = smr_span_of_pointers(table);
    if (!by_rows) {
      spans[count++] = smr_span_of_box(table);
      continue;
    }
    __builtin_memset(spans + count, 0, height * sizeof *spans);
    for (i = 0; i < all->region_count; i++)
      if (all->regions[i].table == table)
        smr_visit(all->regions + i, smr_measure, spans + count);
    count += height;
  }
  return smr_apart(spans, count);
}

static __inline__ long smr_packed_bytes(const smr_rows *table) {
  long elements = (table->bottom - table->top + 1) * (table->right - table->left + 1);
  return table->packed ? (elements * table->bytes + 63) / 64 * 64 : 0;
}

static __inline__ int smr_pack(smr_layout *all, long rows) {
  smr_rows *table, *end = all->tables + all->table_count;
  long i, used = (all->span_count + all->table_count + rows) * (long)sizeof(smr_span) + 64;
  double bytes = (double)used;
  for (table = all->tables; table < end; table++)
    bytes += table->packed ? (double)smr_packed_bytes(table) : 0;
  if (bytes > 1e15 || !(all->memory = (char *)__builtin_malloc((unsigned long)bytes)))
    return 0;
  if (!smr_independent(all, (smr_span *)all->memory, 1)) {
    __builtin_free(all->memory);
    return 0;
  }
  used -= (long)((unsigned long)(all->memory + used) % 64);
  for (table = all->tables; table < end; used += smr_packed_bytes(table++))
    if (table->packed) {
      table->stride = table->right - table->left + 1;
      table->start = (char *)((unsigned long)(all->memory + used) -
                              (table->top * table->stride + table->left) * table->bytes);
    }
  for (i = 0; i < all->region_count; i++)
    if (all->regions[i].table->packed)
      smr_visit(all->regions + i, smr_copy_in, 0);
  return 1;
}

/* A copy must be worth it: each element is used often, and most of the box is used. */
static __inline__ int smr_open(smr_layout *all, double work, int may_pack) {
  smr_rows *table;
  double copied = 0;
  long rows = 0;
  int opened;
  if (!all->sound)
    return 0;
  for (table = all->tables; table < all->tables + all->table_count; table++) {
    long height = table->bottom - table->top + 1, width = table->right - table->left + 1;
    if (!table->bytes)
      continue;
    if (!smr_small(table->top) || !smr_small(table->left) || !smr_small(height) || !smr_small(2 * width) ||
        (double)height > table->touched || work < 16.0 * (double)(rows += height))
      return 0;
    if ((table->packed = !smr_in_place(table))) {
      if (!may_pack || (double)height * (double)width > 4 * table->touched)
        return 0;
      copied += table->touched;
    }
  }
  opened = copied == 0 ? smr_independent(all, all->spans, 0)
                       : work >= 8192 && work >= 4 * copied && smr_pack(all, rows);
  /* The compiler must forget which object a start came from, as its rows may lie in several. */
  __asm__ __volatile__("" : : "r"(all) : "memory");
  return opened;
}

static __inline__ void smr_close(smr_layout *all, int done) {
  long i;
  for (i = 0; done && i < all->region_count; i++)
    if (all->regions[i].table->packed && all->regions[i].written)
      smr_visit(all->regions + i, smr_copy_out, 0);
  __asm__ __volatile__("" : : "r"(all) : "memory");
  __builtin_free(all->memory);
}
