// Weighted sums of rows in 8 bits, for band_update.cc.
//
// A row's change is a weighted mean of other rows. It needs far less precision than a score does,
// since the choice of negatives alone makes it noisy. So those rows and their weights are rounded
// to bytes, and one instruction weighs and adds two rows.
#pragma once

#include "cpu/row_products.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

// Returns the weight that stands for 1 in a sum of so many terms. Even if each weight is rounded
// up, they then add up to at most 256, so that the sum cannot overflow.
MINDVEC_INLINE float whole_weight_for(int terms) { return 256 - 0.5f * terms; }

// Rounds two rows times `factor` / 2^15 to bytes, and writes them as one row of pairs.
MINDVEC_INLINE void write_byte_pairs(const char* first, const char* second, Shorts factor,
                                     int64_t bytes, char* pairs) {
  int64_t at = 0;
  do {
    MINDVEC_UNROLL
    for (int v = 0; v < kLineVectors; ++v, at += kVectorBytes) {
      store(pairs + at, byte_pairs(rounded_product(load<Shorts>(first + at), factor),
                                   rounded_product(load<Shorts>(second + at), factor)));
    }
  } while (at < bytes);
}

// Rounds weights from 0 to 255. The result is the low byte of each lane.
MINDVEC_INLINE Bits to_bytes(Floats weights) {
  constexpr float kRounder = 12582912;  // its last bit is worth 1
  return Bits(weights + kRounder) & 0xFF;
}

// Each pair of weights is stored twice, because a load can broadcast 32 bits but not 16.
MINDVEC_INLINE Floats weight_pairs(Bits first, Bits second) {
  const Bits pairs = first | second << 8;
  return Floats(pairs | pairs << 16);
}

// Rows of pairs, one after another, and the weights of each pair for each result.
struct Terms {
  const char* pairs;
  const float* weights;
  int count;
};

// For R results and V vectors from the place `at` on, hands `finish` the sum over the lists of
// terms of weights[result * kResultStride + k * kTermStride] times pairs[k].
template <int R, int V, int kResultStride, int kTermStride, int kLists, typename Finish>
MINDVEC_INLINE void mix_bytes_tile(const Terms (&lists)[kLists], int64_t bytes, int64_t at,
                                   Finish finish) {
  Shorts sums[R][V] = {};
  MINDVEC_UNROLL
  for (const Terms& terms : lists) {
    const char* pairs = terms.pairs + at;
    const float *weights = terms.weights, *const end = weights + terms.count * kTermStride;
    do {
      Shorts values[V];
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) values[v] = load_once<Int16>(pairs + v * kVectorBytes);
      MINDVEC_UNROLL
      for (int result = 0; result < R; ++result) {
        const Shorts weight = Int16::broadcast(weights + result * kResultStride);
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v) add_to(sums[result][v], byte_products(weight, values[v]));
      }
      pairs += bytes, weights += kTermStride;
    } while (weights != end);
  }
  MINDVEC_UNROLL
  for (int result = 0; result < R; ++result) {
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) finish(result, at + v * kVectorBytes, sums[result][v]);
  }
}

// For R rows: rows[result] += scales[result] * the weighted sum of the terms.
template <int R, int kResultStride, int kTermStride, int kLists>
MINDVEC_INLINE void move_by_bytes(const Row* rows, const float* scales,
                                  const Terms (&lists)[kLists], int64_t bytes, Shorts& noise,
                                  Prefetcher& prefetcher) {
  Int16::Scale own[R];
  MINDVEC_UNROLL
  for (int result = 0; result < R; ++result) own[result] = Int16::scale(scales + result, noise);
  const auto finish = [&](int result, int64_t at, Shorts sum) {
    const Row place = rows[result] + at;
    store(place, Int16::moved(load<Shorts>(place), own[result], sum));
  };
  int64_t at = 0;
  for (; at + 2 * kVectorBytes <= bytes; at += 2 * kVectorBytes) {
    prefetcher.advance();
    mix_bytes_tile<R, 2, kResultStride, kTermStride>(lists, bytes, at, finish);
  }
  if (kLineVectors == 1 && at < bytes)
    mix_bytes_tile<R, 1, kResultStride, kTermStride>(lists, bytes, at, finish);
}

}  // namespace
}  // namespace mindvec
