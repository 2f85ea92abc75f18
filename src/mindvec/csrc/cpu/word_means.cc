// Composes words from their subwords' rows, and takes their changes back to those rows.
#include "cpu/word_means.h"

#include "cpu/row_products.h"

namespace mindvec {
namespace {

template <typename Format>
void compose(const WordMeans& words) {
  const int64_t bytes = words.row_bytes;
  for (int word = 0; word < words.count; ++word) {
    const int first = words.parts.starts[word], count = words.parts.starts[word + 1] - first;
    const Row* const rows = words.parts.rows + first;
    const Row mean = words.means + word * bytes, start = words.starts + word * bytes;
    mean_of_rows<Format, kPartsAhead>(rows, count, bytes, mean);
    for (int64_t at = 0; at < bytes; at += kVectorBytes) store(start + at, load(mean + at));
  }
}

template <typename Format>
void spread(const WordMeans& words, float* shares) {
  using Vector = typename Format::Vector;
  const int64_t bytes = words.row_bytes;
  const int32_t* const starts = words.parts.starts;
  for (int k = 0; k < starts[words.count] - starts[0]; k += kLanes)
    store(shares + k, Format::to_weights(load(shares + k)));
  for (int word = 0; word < words.count; ++word) {
    const int count = starts[word + 1] - starts[word];
    const Row* const rows = words.parts.rows + starts[word];
    const float* const weights = shares + starts[word] - starts[0];
    const char *const mean = words.means + word * bytes, *const start = words.starts + word * bytes;
    for_each_chunk<4>(bytes, [&](auto width, int64_t first) {
      constexpr int V = width;
      Vector changes[V];
      MINDVEC_UNROLL
      for (int64_t v = 0, at = first; v < V; ++v, at += kVectorBytes)
        changes[v] = Format::difference(load<Vector>(mean + at), load<Vector>(start + at));
      for (int k = 0; k < count; ++k) {
        const Vector weight = Format::broadcast(weights + k);
        const Row row = rows[k] + first;
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v) {
          const Row place = row + v * kVectorBytes;
          if (v % kLineVectors == 0)
            __builtin_prefetch(rows[k + kPartsAhead] + first + v * kVectorBytes, 1);
          store(place, Format::plus_share(load<Vector>(place), weight, changes[v]));
        }
      }
    });
  }
}

}  // namespace

void MINDVEC_BUILD_OF(compose_words)(const WordMeans& words) {
  (words.is_fixed_point ? compose<Int16> : compose<Float32>)(words);
}

void MINDVEC_BUILD_OF(spread_changes)(const WordMeans& words, float* shares) {
  (words.is_fixed_point ? spread<Int16> : spread<Float32>)(words, shares);
}

}  // namespace mindvec
