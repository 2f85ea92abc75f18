// Parses rows of a text vector file. It is all of the per-value work of loading one.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "common/mindvec.h"
#include "text/powers_of_ten.h"

namespace {

using namespace mindvec;

bool is_digit(char letter) { return unsigned(letter - '0') < 10; }

// Reads a decimal number, and returns where it ends, or null if it is not a finite float32. The
// text must not end with the number. std::from_chars takes floats only from GCC 11 on, and strtof
// follows the locale. Digits past the 18th cannot change a float32.
[[gnu::always_inline]] inline const char* parse_float(const char* at, float* value) {
  const bool is_negative = *at == '-';
  at += is_negative | (*at == '+');
  uint64_t digits = 0;
  int64_t power = 0;
  bool has_digit = is_digit(*at);
  for (; is_digit(*at); ++at) {
    if (digits < uint64_t(1e17)) {
      digits = 10 * digits + (*at - '0');
    } else {
      ++power;
    }
  }
  if (*at == '.') {
    for (has_digit |= is_digit(*++at); is_digit(*at); ++at) {
      if (digits < uint64_t(1e17)) digits = 10 * digits + (*at - '0'), --power;
    }
  }
  if (!has_digit) return nullptr;
  if (*at == 'e' || *at == 'E') {
    const int sign = *++at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    if (!is_digit(*at)) return nullptr;
    int64_t exponent = 0;
    for (; is_digit(*at); ++at)
      exponent = std::min<int64_t>(10 * exponent + (*at - '0'), INT32_MAX);
    power += sign * exponent;
  }
  const double scale = power_of_ten(std::min<int64_t>(std::abs(power), kLargestPower));
  const float size = power < 0 ? int64_t(digits) / scale : int64_t(digits) * scale;
  *value = std::copysign(size, 0.5f - is_negative);
  return std::isfinite(size) ? at : nullptr;
}

// Returns whether [at, end) is exactly `count` numbers, each after one space.
bool parse_floats(const char* at, const char* end, int64_t count, float* values) {
  for (int64_t k = 0; k < count; ++k) {
    if (at >= end || *at != ' ' || !(at = parse_float(at + 1, values + k))) return false;
  }
  return at == end;
}

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

struct RowKey {
  const char *begin, *end;  // `end` is null if the line is not a row
};

// The general form of a row: its last `count` fields are the values, after any spaces and tabs,
// and all that comes before them is the key, which may hold spaces or be one.
[[gnu::noinline]] RowKey parse_last_fields(const char* begin, const char* end, int64_t count,
                                           float* values) {
  const char *at = end, *first_value = end;
  for (int64_t k = 0; k < count; ++k) {
    while (at > begin && !is_blank(at[-1])) --at;
    if (at == begin) return {};
    first_value = at;
    while (at > begin && is_blank(at[-1])) --at;
  }
  const RowKey key = at == begin ? RowKey{begin, first_value - 1}
                                 : RowKey{std::find_if_not(begin, at, is_blank), at};
  for (int64_t k = 0; k < count; ++k) {
    at = parse_float(std::find_if_not(at, end, is_blank), values + k);
    if (!at || (at != end && !is_blank(*at))) return {};
  }
  return key;
}

// Nearly every file has single spaces and no space in a key, which takes only one pass.
RowKey parse_row(const char* begin, const char* end, int64_t dimensions, float* values) {
  const char* key_end = std::find(begin, end, ' ');
  if (parse_floats(key_end, end, dimensions, values)) return {begin, key_end};
  return parse_last_fields(begin, end, dimensions, values);
}

}  // namespace

// `text` is whole lines, each with its line feed. Blank lines are skipped. Writes each row's
// values, and the start and end of its key. Stops at a bad line, or with `capacity` rows. Returns
// the number of rows, and in `lines` the number of lines that were consumed.
MINDVEC_API int64_t mindvec_parse_rows(const char* text, int64_t size, int64_t dimensions,
                                       int64_t capacity, float* values, int64_t* keys,
                                       int64_t* lines) {
  int64_t rows = 0;
  *lines = 0;
  for (const char* begin = text; begin < text + size && rows < capacity; ++*lines) {
    const char* const feed =
        static_cast<const char*>(std::memchr(begin, '\n', text + size - begin));
    if (!feed) break;
    const char* end = feed;
    while (end > begin && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\r')) --end;
    if (end > begin) {
      const RowKey key = parse_row(begin, end, dimensions, values + rows * dimensions);
      if (!key.end) break;
      keys[2 * rows] = key.begin - text;
      keys[2 * rows++ + 1] = key.end - text;
    }
    begin = feed + 1;
  }
  return rows;
}
