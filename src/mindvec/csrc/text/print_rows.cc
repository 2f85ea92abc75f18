// Prints rows of a text vector file. std::to_chars takes floats only from GCC 11 on.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "common/mindvec.h"
#include "text/powers_of_ten.h"

namespace {

using namespace mindvec;

template <typename To, typename From>
To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

struct Decimal {
  uint32_t digits;
  int power;  // of ten
};

// Returns the decimal with the fewest digits that reads back as the positive float32 with these
// bits. Doubles are precise enough to find it, with a margin that leaves out the exact midpoints
// between two floats.
Decimal shortest_decimal(uint32_t bits) {
  constexpr double kMargin = 1e-5, kRounder = 0x1p52;
  const double value = bits_as<float>(bits), before = bits_as<float>(bits - 1);
  const double after = bits == 0x7F7FFFFF ? 0x1p128 : bits_as<float>(bits + 1);
  const int exponent = int(bits_as<uint64_t>(value) >> 52) - 1023;
  int power = (exponent * 78913 >> 18) - 8;  // scales the value to between 10^8 and 2 * 10^9
  const double scale = power_of_ten(-power) / 2;
  // The integers above `low` and up to `high` read back as the value.
  uint32_t low = (before + value) * scale + kMargin, high = (value + after) * scale - kMargin;
  for (; high / 10 > low / 10; ++power) high /= 10, low /= 10;
  const uint32_t nearest = bits_as<uint64_t>(value * power_of_ten(-power) + kRounder);
  return {std::clamp(nearest, low + 1, high), power};
}

// Returns a number below 10^8 as eight digits, of which the first is the lowest byte.
uint64_t eight_digits(uint32_t number) {
  const uint64_t fours = number / 10'000 | uint64_t(number % 10'000) << 32;
  const uint64_t hundreds = fours * 10'486 >> 20 & 0x7F'0000007F;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000F'000F'000F'000F;
  return tens | (twos - 10 * tens) << 8;
}

// The digits of a number below 10^9, without leading zeros.
class Digits {
 public:
  explicit Digits(uint32_t number)
      : ninth_(number / 100'000'000), others_(eight_digits(number % 100'000'000)) {}

  int count() const { return ninth_ ? 9 : 8 - __builtin_ctzll(others_) / 8; }

  // Returns where the digits end, but may write nine characters.
  char* print(char* out) const {
    const uint64_t characters = (others_ + 0x3030303030303030) >> 8 * std::max(8 - count(), 0);
    *out = '0' + ninth_;
    std::memcpy(out + (ninth_ > 0), &characters, 8);
    return out + count();
  }

 private:
  const uint32_t ninth_;
  const uint64_t others_;
};

// Prints a finite value in at most 17 characters, and may write 32.
char* print_float(float value, char* out) {
  const uint32_t bits = bits_as<uint32_t>(value) & 0x7FFFFFFF;
  *out = '-';
  out += std::signbit(value);
  if (!bits) return std::copy_n("0.0", 3, out);
  const Decimal decimal = shortest_decimal(bits);
  const Digits number(decimal.digits);
  const int count = number.count();
  const int point = count + decimal.power;  // how many digits stand before the decimal point
  if (-6 < point && point <= 0) {
    std::memcpy(out, "0.000000", 8);
    return number.print(out + 2 - point);
  }
  char digits[9];
  number.print(digits);
  const bool is_plain = 0 < point && point <= 13;
  const int whole = is_plain ? point : 1;
  out = std::copy_n(digits, std::min(whole, count), out);
  out = std::fill_n(out, whole - count, '0');
  if (count > whole || is_plain) {
    *out++ = '.';
    out = count > whole ? std::copy(digits + whole, digits + count, out) : std::fill_n(out, 1, '0');
  }
  if (is_plain) return out;
  const int exponent = std::abs(point - 1);
  out = std::copy_n(point > 0 ? "e+" : "e-", 2, out);
  if (exponent >= 10) *out++ = '0' + exponent / 10;
  *out++ = '0' + exponent % 10;
  return out;
}

}  // namespace

// Prints a line for each row of finite values, and returns the size of the text. `keys` is null, or
// has each row's key with a line feed after it. `out` has room for the keys, 18 bytes for each
// value and 32 more.
MINDVEC_API int64_t mindvec_print_rows(const float* values, int64_t rows, int64_t columns,
                                       const char* keys, int separator, char* out) {
  char* const start = out;
  for (int64_t row = 0; row < rows; ++row) {
    if (keys) {
      while (*keys != '\n') *out++ = *keys++;
      ++keys, *out++ = separator;
    }
    for (int64_t column = 0; column < columns; ++column) {
      out = print_float(*values++, out);
      *out++ = separator;
    }
    out[-1] = '\n';
  }
  return out - start;
}
