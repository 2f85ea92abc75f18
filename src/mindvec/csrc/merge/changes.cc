// The arithmetic of merging ranks' rows on the host. distributed/merging.py states the rules.
//
// Rows are float32 or int16, and the rules hold at any scale. This file is built for one
// instruction set only, so ranks on different processors of one architecture get the same bits.
#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "common/status.h"

namespace mindvec {

struct MergedRows {
  void* values;
  int64_t count, columns, stride;  // the stride is in values
  int64_t is_int16;

  template <typename Value>
  Value* row(int64_t at) const {
    return static_cast<Value*>(values) + at * stride;
  }
};

namespace {

constexpr int kLanes = 8;  // separate sums, which lets the compiler use vector instructions

// Rounds a magnitude below 2^22 to the nearest integer. x86-64's baseline has no such instruction.
float rounded(float value) { return (value + 12582912.f) - 12582912.f; }

// Holds one row, and zeros up to a multiple of kLanes beyond `columns`.
class Scratch : public std::vector<float> {
 public:
  explicit Scratch(int64_t columns) : vector((columns + kLanes - 1) / kLanes * kLanes) {}

  template <typename Value>
  void set_difference(const Value* a, const Value* b, int64_t columns) {
    float* const own = data();
    for (int64_t at = 0; at < columns; ++at) own[at] = a[at] - b[at];
  }

  float dot(const Scratch& other) const {
    float sums[kLanes] = {}, sum = 0;
    for (size_t at = 0; at < size(); at += kLanes) {
      for (int k = 0; k < kLanes; ++k) sums[k] += (*this)[at + k] * other[at + k];
    }
    for (const float part : sums) sum += part;
    return sum;
  }

  float largest() const {
    int32_t most = 0;  // magnitudes sort as their bits do
    for (const float value : *this) {
      int32_t bits;
      __builtin_memcpy(&bits, &value, sizeof bits);
      most = std::max(most, bits & INT32_MAX);
    }
    float magnitude;
    __builtin_memcpy(&magnitude, &most, sizeof magnitude);
    return magnitude;
  }
};

template <typename Value>
Value stored(float value) {
  if constexpr (std::is_same_v<Value, float>) return value;
  return Value(std::clamp(int32_t(rounded(value)), INT16_MIN, INT16_MAX));
}

float share(float limit, float together) { return together > limit ? limit / together : 1; }

// Calls `work` with a zero of the rows' type.
template <typename Work>
int for_type_of(const MergedRows* rows, Work work) {
  return run_for_status([&] { rows->is_int16 ? work(int16_t()) : work(float()); });
}

}  // namespace
}  // namespace mindvec

using namespace mindvec;

// Writes the squared length and the largest magnitude of each row's change, own - agreed.
MINDVEC_API int mindvec_measure_changes(const MergedRows* own, const MergedRows* agreed,
                                        float* measures) {
  return for_type_of(own, [&](auto zero) {
    using Value = decltype(zero);
    Scratch change(own->columns);
    for (int64_t r = 0; r < own->count; ++r) {
      change.set_difference(own->row<Value>(r), agreed->row<Value>(r), own->columns);
      measures[2 * r] = change.dot(change);
      measures[2 * r + 1] = change.largest();
    }
  });
}

// Writes each change in whole steps of its row, with `digits` values of this base in one float.
MINDVEC_API int mindvec_pack_changes(const MergedRows* own, const MergedRows* agreed,
                                     const float* steps, int digits, float base, float* packed) {
  return for_type_of(own, [&](auto zero) {
    using Value = decltype(zero);
    const int64_t width = (own->columns + digits - 1) / digits;
    Scratch change(width * digits);
    for (int64_t r = 0; r < own->count; ++r, packed += width) {
      change.set_difference(own->row<Value>(r), agreed->row<Value>(r), own->columns);
      const float per_step = 1 / steps[r];
      std::fill_n(packed, width, 0.f);
      for (int digit = 0; digit < digits; ++digit) {
        const float* const part = change.data() + digit * width;
        for (int64_t at = 0; at < width; ++at) {
          packed[at] = packed[at] * base + rounded(part[at] * per_step);
        }
      }
    }
  });
}

// Adds the ranks' summed changes to the agreed rows, shortened by the merge rule. `limits` holds
// boost * sum(|d|^2) for each row.
MINDVEC_API int mindvec_add_changes(const MergedRows* agreed, const float* limits,
                                    const float* steps, int digits, float base,
                                    const float* packed) {
  return for_type_of(agreed, [&](auto zero) {
    using Value = decltype(zero);
    const int64_t columns = agreed->columns, width = (columns + digits - 1) / digits;
    const float per_base = 1 / base;
    Scratch sum(width * digits);
    for (int64_t r = 0; r < agreed->count; ++r, packed += width) {
      float* const rest = sum.data();  // ends as the first digit
      std::copy_n(packed, width, rest);
      for (int digit = digits - 1; digit > 0; --digit) {
        float* const part = rest + digit * width;
        for (int64_t at = 0; at < width; ++at) {
          const float higher = rounded(rest[at] * per_base);
          part[at] = rest[at] - higher * base;
          rest[at] = higher;
        }
      }
      const float scale = steps[r] * share(limits[r], sum.dot(sum) * steps[r] * steps[r]);
      Value* const row = agreed->row<Value>(r);
      for (int64_t at = 0; at < columns; ++at) row[at] = stored<Value>(row[at] + scale * rest[at]);
    }
  });
}

// Gives rows that have been trained further since they were `sent` the result of their merge.
MINDVEC_API int mindvec_catch_up(const MergedRows* own, const MergedRows* sent,
                                 const MergedRows* agreed) {
  return for_type_of(own, [&](auto zero) {
    using Value = decltype(zero);
    const int64_t columns = own->columns;
    Scratch since(columns), news(columns);
    for (int64_t r = 0; r < own->count; ++r) {
      Value* const row = own->row<Value>(r);
      const Value* const merged = agreed->row<Value>(r);
      since.set_difference<Value>(row, sent->row<Value>(r), columns);
      news.set_difference<Value>(merged, sent->row<Value>(r), columns);
      const float separate = since.dot(since) + news.dot(news);
      const float excess = 1 - share(separate, separate + 2 * since.dot(news));
      for (int64_t at = 0; at < columns; ++at) {
        row[at] = stored<Value>(merged[at] + (since[at] - excess * (since[at] + news[at])));
      }
    }
  });
}
