// The merge rule of distributed/merging.py, for threads in lockstep.
#include "cpu/row_merge.h"

#include "cpu/number_formats.h"

namespace mindvec {
namespace {

// Changes that differ add up, and changes that agree count this many times. From 2 on, a frequent
// row would swing ever wider.
constexpr float kBoost = 1.5;

// The sums are floats in both formats, since the changes of many threads overflow 16 bits, and
// their squares 32. Each part of the summed change is kept in the memory of one of the copies.
template <typename Format>
void merge(Row row, const Row* copies, int count, int64_t bytes) {
  using Vector = typename Format::Vector;
  constexpr int kParts = Format::kParts;
  if (count == 1) return void(__builtin_memcpy(row, copies[0], bytes));
  Floats separate{}, together{};
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const Vector before = load<Vector>(row + at);
    Floats sums[kParts] = {};
    for (int k = 0; k < count; ++k) {
      const Vector after = load<Vector>(copies[k] + at);
      MINDVEC_UNROLL
      for (int p = 0; p < kParts; ++p) {
        const Floats change = Format::part(after, p) - Format::part(before, p);
        sums[p] += change;
        separate += change * change;
      }
    }
    MINDVEC_UNROLL
    for (int p = 0; p < kParts; ++p) {
      store(copies[p] + at, sums[p]);
      together += sums[p] * sums[p];
    }
  }
  const float limit = kBoost * sum_of(separate), length = sum_of(together);
  const float scale = length > limit ? limit / length : 1;
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    Floats merged[kParts];
    MINDVEC_UNROLL
    for (int p = 0; p < kParts; ++p) {
      merged[p] = Format::part(load<Vector>(row + at), p) + scale * load(copies[p] + at);
    }
    store(row + at, Format::from_parts(merged));
  }
}

}  // namespace

void MINDVEC_BUILD_OF(row_merge)(Row row, const Row* copies, int count, int64_t bytes,
                                 bool is_fixed_point) {
  (is_fixed_point ? merge<Int16> : merge<Float32>)(row, copies, count, bytes);
}

}  // namespace mindvec
