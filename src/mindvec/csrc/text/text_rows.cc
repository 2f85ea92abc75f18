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
const char* parse_float(const char* at, float* value) {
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

// Returns the end of the key, or null. A key may hold spaces, but one that ends in a space or a
// number is more likely a doubled space or a row that is too long.
const char* parse_row(const char* begin, const char* end, int64_t dimensions, float* values) {
  const char* key_end = std::find(begin, end, ' ');
  if (parse_floats(key_end, end, dimensions, values)) return key_end;
  const int64_t spaces_in_key = std::count(begin, end, ' ') - dimensions;
  if (spaces_in_key < 1) return nullptr;
  const char* last_space = nullptr;
  for (int64_t k = 0; k < spaces_in_key; ++k) {
    last_space = key_end;
    key_end = std::find(key_end + 1, end, ' ');
  }
  char* number_end;
  std::strtod(last_space + 1, &number_end);  // this also takes nan and inf
  if (last_space + 1 == key_end || number_end == key_end) return nullptr;
  return parse_floats(key_end, end, dimensions, values) ? key_end : nullptr;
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
      const char* const key_end = parse_row(begin, end, dimensions, values + rows * dimensions);
      if (!key_end) break;
      keys[2 * rows] = begin - text;
      keys[2 * rows++ + 1] = key_end - text;
    }
    begin = feed + 1;
  }
  return rows;
}
