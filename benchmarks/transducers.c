// The standard programs on numbers, as plain scalar loops with the same checks.
#include "transducers.h"

bool bitpack_encode(const Stream *in, Stream *out) {
  const uint32_t *values = in->data;
  uint8_t *packed = out->data;
  uint64_t bits = 0;
  int held = 0;
  for (size_t i = 0, n = in->bytes / 4; i < n; ++i) {
    uint64_t value = values[i];
    if (value >> BITPACK_ENCODE_WIDTH)
      return false;
    bits |= value << held;
    for (held += BITPACK_ENCODE_WIDTH; held >= 8; held -= 8, bits >>= 8)
      *packed++ = (uint8_t)bits;
  }
  if (held)
    *packed++ = (uint8_t)bits;
  return finish(out, packed);
}

bool bitpack_decode(const Stream *in, Stream *out) {
  enum { Width = BITPACK_DECODE_WIDTH };
  const uint8_t *packed = in->data;
  uint32_t *values = out->data;
  uint64_t bits = 0;
  int held = 0;
  for (size_t i = 0, n = in->bytes; i < n; ++i) {
    bits |= (uint64_t)packed[i] << held;
    for (held += 8; held >= Width; held -= Width, bits >>= Width)
      *values++ = (uint32_t)(bits & ((1ull << Width) - 1));
  }
  return held < 8 && !bits && finish(out, values);
}

bool rle_encode(const Stream *in, Stream *out) {
  const uint8_t *bytes = in->data;
  uint8_t *pairs = out->data;
  for (size_t i = 0, n = in->bytes; i < n;) {
    size_t start = i;
    uint8_t byte = bytes[i++];
    while (i < n && bytes[i] == byte && i - start < 255)
      ++i;
    *pairs++ = byte;
    *pairs++ = (uint8_t)(i - start);
  }
  return finish(out, pairs);
}

bool rle_decode(const Stream *in, Stream *out) {
  const uint8_t *pairs = in->data;
  uint8_t *bytes = out->data, *limit = bytes + out->bytes;
  for (size_t i = 0, n = in->bytes; i + 1 < n; i += 2) {
    uint8_t byte = pairs[i], length = pairs[i + 1];
    if (!length || length > limit - bytes)
      return false;
    while (length--)
      *bytes++ = byte;
  }
  return in->bytes % 2 == 0 && finish(out, bytes);
}

bool varint_encode(const Stream *in, Stream *out) {
  const uint64_t *values = in->data;
  uint8_t *varints = out->data;
  for (size_t i = 0, n = in->bytes / 8; i < n; ++i) {
    uint64_t value = values[i];
    for (; value >= 0x80; value >>= 7)
      *varints++ = (uint8_t)(value | 0x80);
    *varints++ = (uint8_t)value;
  }
  return finish(out, varints);
}

bool varint_decode(const Stream *in, Stream *out) {
  const uint8_t *at = in->data, *end = at + in->bytes;
  uint64_t *values = out->data;
  while (at < end) {
    uint64_t byte = *at++, value = byte & 0x7f;
    for (int shift = 7; byte >= 0x80; shift += 7) {
      if (at == end || ((byte = *at++) > 1 && shift == 63))
        return false;
      value |= (byte & 0x7f) << shift;
    }
    *values++ = value;
  }
  return finish(out, values);
}

bool coo_to_csr(const Stream *in, Stream *out) {
  const double *coo_data = in[0].data;
  const int32_t *coo_row = in[1].data, *coo_col = in[2].data;
  double *data = out[0].data;
  int32_t *indices = out[1].data, *indptr = out[2].data;
  size_t n = in[0].bytes / 8;
  if (in[1].bytes != 4 * n || in[2].bytes != 4 * n || n > INT32_MAX)
    return false;
  int64_t begun = 0;
  for (size_t i = 0; i < n; ++i) {
    int64_t row = coo_row[i];
    if (row < 0 || coo_col[i] < 0 || row + 1 < begun || row >= COO_TO_CSR_ROWS)
      return false;
    while (begun <= row)
      indptr[begun++] = (int32_t)i;
    data[i] = coo_data[i];
    indices[i] = coo_col[i];
  }
  while (begun <= COO_TO_CSR_ROWS)
    indptr[begun++] = (int32_t)n;
  return finish(out, data + n) && finish(out + 1, indices + n) && finish(out + 2, indptr + begun);
}

bool dense_to_csr(const Stream *in, Stream *out) {
  enum { Columns = DENSE_TO_CSR_COLUMNS };
  const double *row = in->data, *end = row + in->bytes / 8;
  double *data = out[0].data;
  int32_t *indices = out[1].data, *indptr = out[2].data;
  size_t entries = 0;
  for (*indptr++ = 0; end - row >= Columns; row += Columns) {
    for (int32_t column = 0; column < Columns; ++column)
      if (row[column] != 0)
        data[entries] = row[column], indices[entries++] = column;
    if (entries > INT32_MAX)
      return false;
    *indptr++ = (int32_t)entries;
  }
  return row == end && finish(out, data + entries) && finish(out + 1, indices + entries) &&
         finish(out + 2, indptr);
}

bool histogram(const Stream *in, Stream *out) {
  enum { Bins = HISTOGRAM_BINS };
  const double *values = in->data, low = HISTOGRAM_LOW, high = HISTOGRAM_HIGH;
  int64_t *counts = memset(out->data, 0, 8 * Bins);
  double edges[Bins + 1] = {[Bins] = high};
  for (int bin = 0; bin < Bins; ++bin)
    edges[bin] = low + bin * ((high - low) / Bins);
  for (size_t i = 0, n = in->bytes / 8; i < n; ++i) {
    double value = values[i];
    if (value >= low && value < high) {
      int64_t bin = (int64_t)((value - low) * (Bins / (high - low)));
      if (value < edges[bin])
        --bin;
      if (value >= edges[bin + 1])
        ++bin;
      ++counts[bin];
    } else if (value == high) {
      ++counts[Bins - 1];
    }
  }
  return finish(out, counts + Bins);
}

bool accumulate(const Stream *in, Stream *out) {
  const uint64_t *values = in->data;
  uint64_t total = 0, *totals = out->data;
  for (size_t i = 0, n = in->bytes / 8; i < n; ++i)
    total += values[i];
  *totals++ = total;
  return finish(out, totals);
}

bool csv_query_encoded(const Stream *in, Stream *out) {
  enum { Columns = CSV_QUERY_ENCODED_COLUMNS };
  const int32_t *row = in->data, *end = row + in->bytes / 4;
  int32_t *selected = out->data;
  for (; end - row >= Columns; row += Columns)
    if (row[CSV_QUERY_ENCODED_INDEX] == CSV_QUERY_ENCODED_CODE)
      for (int column = 0; column < Columns; ++column)
        *selected++ = row[column];
  return row == end && finish(out, selected);
}

bool range_filter(const Stream *in, Stream *out) {
  const double *values = in->data;
  double *kept = out->data;
  for (size_t i = 0, n = in->bytes / 8; i < n; ++i)
    if (values[i] >= RANGE_FILTER_LOW && values[i] <= RANGE_FILTER_HIGH)
      *kept++ = values[i];
  return finish(out, kept);
}

bool interpolate(const Stream *in, Stream *out) {
  const double *values = in->data;
  double *filled = out->data;
  size_t n = in->bytes / 8, known = 0;
  for (size_t i = 0; i < n; ++i) {
    double value = filled[i] = values[i];
    if (value != value)
      continue;
    if (i > known + 1) {
      double slope = (value - values[known]) / (double)(i - known);
      for (size_t step = 1; known + step < i; ++step)
        filled[known + step] = values[known] + slope * (double)step;
    }
    known = i;
  }
  return finish(out, filled + n);
}
