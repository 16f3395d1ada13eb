// The CSV and JSON queries, as plain scalar parsers with the same checks.
#include "transducers.h"

typedef const uint8_t *Text;

/// Compares a string with bytes that come one at a time.
typedef struct {
  const char *rest;
  bool differs;
} Comparison;

static inline void compare(Comparison *with, unsigned byte) {
  if (*with->rest && (uint8_t)*with->rest == byte)
    ++with->rest;
  else
    with->differs = true;
}

static inline bool is_equal(Comparison with) { return !with.differs && !*with.rest; }

static size_t mark_bytes(const Stream *in) {
  return in->bytes >= 3 && !memcmp(in->data, "\xef\xbb\xbf", 3) ? 3 : 0;
}

/// Gives the end of the field, or null. `with` may be null.
static inline Text csv_field(Text at, Text end, Comparison *with) {
  if (at < end && *at == '"')
    for (++at;; ++at) {
      if (at == end)
        return NULL;
      if (*at == '"' && (++at == end || *at != '"'))
        break;
      if (with)
        compare(with, *at);
    }
  for (; at < end && *at != ',' && *at != '\n' && *at != '\r'; ++at)
    if (with)
      compare(with, *at);
  return at;
}

bool csv_query(const Stream *in, Stream *out) {
  Text at = in->data, end = at + in->bytes;
  size_t mark = mark_bytes(in);
  uint8_t *selected = (uint8_t *)memcpy(out->data, at, mark) + mark;
  long wanted = -1;
  for (at += mark; at < end;) {
    if (*at == '\n' || *at == '\r') {
      ++at;
      continue;
    }
    Text start = at;
    bool in_header = wanted < 0, is_selected = in_header;
    for (long field = 0;; ++field, ++at) {
      if (in_header || field == wanted) {
        Comparison with = {in_header ? CSV_QUERY_COLUMN : CSV_QUERY_VALUE, false};
        at = csv_field(at, end, &with);
        is_selected |= is_equal(with);
        if (in_header && is_equal(with)) {
          if (wanted >= 0)
            return false;
          wanted = field;
        }
      } else {
        at = csv_field(at, end, NULL);
      }
      if (!at)
        return false;
      if (at == end || *at != ',')
        break;
    }
    if (wanted < 0)
      return false;
    if (at < end && *at++ == '\r' && at < end && *at == '\n')
      ++at;
    if (is_selected)
      selected = (uint8_t *)memcpy(selected, start, at - start) + (at - start);
  }
  return finish(out, selected);
}

// Each part of the JSON parser gives the end of what it read, or null.

static inline bool is_space(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }
static inline bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

static inline Text spaces(Text at, Text end) {
  while (at < end && is_space(*at))
    ++at;
  return at;
}

static inline Text digits(Text at, Text end) {
  Text start = at;
  while (at < end && is_digit(*at))
    ++at;
  return at > start ? at : NULL;
}

static Text hexadecimal(Text at, Text end, unsigned *code) {
  *code = 0;
  for (int count = 0; count < 4; ++count, ++at) {
    if (at == end || !(is_digit(*at) || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'f')))
      return NULL;
    *code = 16 * *code + (is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
  }
  return at;
}

static Text escape(Text at, Text end, unsigned *code) {
  switch (at < end ? *at++ : 0) {
  case '"': case '\\': case '/': return *code = at[-1], at;
  case 'b': return *code = '\b', at;
  case 'f': return *code = '\f', at;
  case 'n': return *code = '\n', at;
  case 'r': return *code = '\r', at;
  case 't': return *code = '\t', at;
  case 'u': break;
  default: return NULL;
  }
  unsigned low;
  if ((at = hexadecimal(at, end, code)) && *code >> 10 == 0x36 && end - at >= 6 && at[0] == '\\' &&
      at[1] == 'u' && hexadecimal(at + 2, end, &low) && low >> 10 == 0x37)
    *code = 0x10000 + ((*code & 0x3ff) << 10) + (low & 0x3ff), at += 6;
  return at;
}

/// `with` may be null.
static inline Text string(Text at, Text end, Comparison *with) {
  for (++at; at < end;) {
    unsigned byte = *at++, code;
    if (byte == '"')
      return at;
    if (byte < ' ' || (byte == '\\' && !(at = escape(at, end, &code))))
      return NULL;
    if (with && byte != '\\') {
      compare(with, byte);
    } else if (with) {
      int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
      compare(with, more ? (0xff80 >> more & 0xff) | code >> 6 * more : code);
      while (more--)
        compare(with, 0x80 | (code >> 6 * more & 0x3f));
    }
  }
  return NULL;
}

static inline Text word(Text at, Text end, const char *text) {
  size_t length = strlen(text);
  return (size_t)(end - at) >= length && !memcmp(at, text, length) ? at + length : NULL;
}

static inline Text word_or_number(Text at, Text end) {
  switch (*at) {
  case 't': return word(at, end, "true");
  case 'f': return word(at, end, "false");
  case 'n': return word(at, end, "null");
  case 'N': return word(at, end, "NaN");
  }
  if ((at += *at == '-') == end || *at == 'I')
    return word(at, end, "Infinity");
  at = *at == '0' ? at + 1 : digits(at, end);
  if (at && at < end && *at == '.')
    at = digits(at + 1, end);
  if (at && at < end && (*at | 0x20) == 'e')
    at = digits(at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')), end);
  return at;
}

/// An object or an array. Only a record has an `is_selected`.
static Text container(Text at, Text end, int depth, bool *is_selected) {
  uint8_t closer = *at == '{' ? '}' : ']';
  if (depth > 10000 || (at = spaces(at + 1, end)) == end)
    return NULL;
  if (*at == closer)
    return at + 1;
  for (;; at = spaces(at + 1, end)) {
    Comparison key = {JSON_QUERY_KEY, false}, value = {JSON_QUERY_VALUE, false};
    if (closer == '}') {
      if (at == end || *at != '"' || !(at = is_selected ? string(at, end, &key) : string(at, end, NULL)) ||
          (at = spaces(at, end)) == end || *at != ':')
        return NULL;
      at = spaces(at + 1, end);
    }
    if (at == end)
      return NULL;
    bool is_wanted = is_equal(key);
    if (*at == '"') {
      at = is_wanted ? string(at, end, &value) : string(at, end, NULL);
    } else if (*at == '{' || *at == '[') {
      at = container(at, end, depth + 1, NULL);
      value.differs = true;
    } else {
      Text start = at;
      for (at = word_or_number(at, end); is_wanted && at && start < at;)
        compare(&value, *start++);
    }
    if (!at || (at = spaces(at, end)) == end)
      return NULL;
    if (is_wanted)
      *is_selected = is_equal(value);
    if (*at != ',')
      return *at == closer ? at + 1 : NULL;
  }
}

static inline Text record(Text at, Text end, uint8_t **selected) {
  bool is_selected = false, in_string = false;
  Text stop = at < end && *at == '{' ? container(at, end, 0, &is_selected) : NULL;
  if (!stop || !is_selected)
    return stop;
  uint8_t *to = *selected;
  for (; at < stop; ++at) {
    in_string ^= *at == '"';
    if (*at == '\\')
      *to++ = *at++;
    if (in_string || !is_space(*at))
      *to++ = *at;
  }
  *to++ = '\n';
  *selected = to;
  return stop;
}

bool json_query(const Stream *in, Stream *out) {
  Text at = (Text)in->data + mark_bytes(in), end = (Text)in->data + in->bytes;
  uint8_t *selected = out->data;
  while ((at = spaces(at, end)) < end) {
    if (*at != '[') {
      if (!(at = record(at, end, &selected)))
        return false;
      continue;
    }
    if ((at = spaces(at + 1, end)) < end && *at != ']')
      while ((at = record(at, end, &selected)) && (at = spaces(at, end)) < end && *at == ',')
        at = spaces(at + 1, end);
    if (!at || at == end || *at++ != ']')
      return false;
  }
  return finish(out, selected);
}
