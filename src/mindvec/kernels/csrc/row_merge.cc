// The rule of training/merging.py, for threads in lockstep.
#include "row_merge.h"

#include "number_formats.h"

namespace mindvec {
namespace {

// Changes that differ add up, and changes that agree count this many times. From 2 on, a frequent
// row would swing ever wider.
constexpr float kBoost = 1.5;

template <typename Format>
void merge(Row row, const Row* copies, int count, int64_t bytes) {
  using Vector = typename Format::Vector;
  const Row total = copies[0];
  typename Format::Sums separate{}, together{};
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    Vector sum{};
    for (int k = 0; k < count; ++k) {
      const Vector change =
          Format::difference(load<Vector>(copies[k] + at), load<Vector>(row + at));
      sum = Format::sum(sum, change);
      separate = Format::plus_dot(separate, change, change);
    }
    store(total + at, sum);
    together = Format::plus_dot(together, sum, sum);
  }
  const float most = kBoost * score_of<Format>(separate);
  const float length = score_of<Format>(together);
  const float scale = Format::to_weights(Floats{} + (length > most ? most / length : 1))[0];
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const Vector change =
        Format::plus_product(Vector{}, Format::spread(&scale), load<Vector>(total + at));
    store(row + at, Format::sum(load<Vector>(row + at), change));
  }
}

}  // namespace

void MINDVEC_BUILD_OF(row_merge)(Row row, const Row* copies, int count, int64_t bytes,
                                 bool is_fixed_point) {
  (is_fixed_point ? merge<Int16> : merge<Float32>)(row, copies, count, bytes);
}

}  // namespace mindvec
