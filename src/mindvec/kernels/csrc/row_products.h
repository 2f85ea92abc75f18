// Products of table rows, in register tiles, for panel_update.cc.
#pragma once

#include <type_traits>

#include "panel_update.h"
#include "simd.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

constexpr int kLineVectors = kRowMultiple / kLanes;

// Fetches the next panel's rows from inside the arithmetic, because a burst of prefetches fills the
// miss queue and stalls like plain loads. It takes a line of several rows at a time, so that their
// pages are looked up side by side.
class Fetcher {
 public:
  Fetcher(float* const* rows, int count, int64_t columns, int calls)
      : rows_(rows),
        end_(rows + count),
        columns_(columns),
        lines_a_call_((count + kFetchedTogether - 1) / kFetchedTogether * (columns / kRowMultiple) /
                          (calls + 1) +
                      1) {}

  inline __attribute__((always_inline)) void some() {
    for (int line = 0; line < lines_a_call_ && rows_ < end_; ++line) {
      MINDVEC_UNROLL
      for (int k = 0; k < kFetchedTogether; ++k) __builtin_prefetch(rows_[k] + column_, 1);
      if ((column_ += kRowMultiple) == columns_) column_ = 0, rows_ += kFetchedTogether;
    }
  }

 private:
  float *const *rows_, *const *const end_;
  int64_t column_ = 0;
  const int64_t columns_;
  const int lines_a_call_;
};

// scores[j * stride + i] = outputs[j] . inputs[i], for 3 outputs and 4 inputs.
MINDVEC_INLINE void score_tile(float* const* inputs, float* const* outputs, int64_t columns,
                               float* scores) {
  Floats sums[3][4] = {};
  int64_t column = 0;
  do {
    Floats output[3];
    MINDVEC_UNROLL
    for (int j = 0; j < 3; ++j) output[j] = load_to_register(outputs[j] + column);
    MINDVEC_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Floats input = load_to_register(inputs[i] + column);
      MINDVEC_UNROLL
      for (int j = 0; j < 3; ++j) sums[j][i] += input * output[j];
    }
  } while ((column += kLanes) < columns);
  MINDVEC_UNROLL
  for (int j = 0; j < 3; ++j) {
    store(scores + j * kScoreStride, sum_each(sums[j][0], sums[j][1], sums[j][2], sums[j][3]));
  }
}

// For 6 results and V vectors of columns, hands `finish` the sum over k of
// weights[result * kResultStride + k * kTermStride] * rows[k].
template <int V, int kResultStride, int kTermStride, typename Finish>
MINDVEC_INLINE void mix_tile(const float* weights, float* const* rows, int count, int64_t column,
                             Finish finish) {
  if (count <= 0 || count % 2) __builtin_unreachable();
  Floats sums[6][V] = {};
#pragma GCC unroll 2
  for (int k = 0; k < count; ++k) {
    Floats row[V];
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) row[v] = load_to_register(rows[k] + column + v * kLanes);
    MINDVEC_UNROLL
    for (int result = 0; result < 6; ++result) {
      const float weight = weights[result * kResultStride + k * kTermStride];
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) sums[result][v] += weight * row[v];
    }
  }
  MINDVEC_UNROLL
  for (int result = 0; result < 6; ++result) {
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) finish(result, column + v * kLanes, sums[result][v]);
  }
}

// The same over all columns. Twelve sums keep the multipliers busy, where six would not.
template <int kResultStride, int kTermStride, typename Finish>
MINDVEC_INLINE void mix(const float* weights, float* const* rows, int count, int64_t columns,
                        Fetcher& fetcher, Finish finish) {
  int64_t column = 0;
  for (; column + 2 * kLanes <= columns; column += 2 * kLanes) {
    fetcher.some();
    mix_tile<2, kResultStride, kTermStride>(weights, rows, count, column, finish);
  }
  if (kLineVectors == 1 && column < columns) {
    mix_tile<1, kResultStride, kTermStride>(weights, rows, count, column, finish);
  }
}

// A build for each number of targets, so that one unpredictable jump replaces many loop exits.
template <int N>
struct Targets {
  // May write three floats past the scores.
  static void score(const float* input, float* const* targets, int64_t columns, float* scores) {
    constexpr int kSplit = N <= 5 && kLineVectors > 1 ? 2 : 1;  // more sums in flight
    Floats sums[kSplit][(N + 3) / 4 * 4] = {};
    int64_t column = 0;
    do {
      MINDVEC_UNROLL
      for (int part = 0; part < kSplit; ++part, column += kLanes) {
        const Floats own = load_to_register(input + column);
        MINDVEC_UNROLL
        for (int j = 0; j < N; ++j) sums[part][j] += own * load(targets[j] + column);
      }
    } while (column < columns);
    Floats* const sum = sums[0];
    MINDVEC_UNROLL
    for (int j = 0; j < N * (kSplit - 1); ++j) sum[j] += sums[kSplit - 1][j];
    MINDVEC_UNROLL
    for (int j = 0; j < N; j += 4) {
      store(scores + j, sum_each(sum[j], sum[j + 1], sum[j + 2], sum[j + 3]));
    }
  }

  // change += descents . targets, and targets[j] += steps[j] * input.
  static void move(const float* input, float* const* rows, int64_t columns, const float* descents,
                   const float* steps, float* change) {
    float* targets[N];
    MINDVEC_UNROLL
    for (int j = 0; j < N; ++j) targets[j] = rows[j];
    const auto move_vectors = [&](auto width, int64_t column) {
      constexpr int V = width;
      Floats own[V], sum[V];
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) {
        own[v] = load_to_register(input + column + v * kLanes);
        sum[v] = load(change + column + v * kLanes);
      }
      MINDVEC_UNROLL
      for (int j = 0; j < N; ++j) {
        const float descent = descents[j], step = steps[j];
        Floats target[V];
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v) target[v] = load_to_register(targets[j] + column + v * kLanes);
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v) {
          sum[v] += descent * target[v];
          store(targets[j] + column + v * kLanes, target[v] + step * own[v]);
        }
      }
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) store(change + column + v * kLanes, sum[v]);
    };
    int64_t column = 0;
    for (; column + 4 * kLanes <= columns; column += 4 * kLanes) {
      move_vectors(std::integral_constant<int, 4>(), column);
    }
    for (; column < columns; column += kRowMultiple) {
      move_vectors(std::integral_constant<int, kLineVectors>(), column);
    }
  }
};

#define MINDVEC_BUILDS(function)                                                           \
  {Targets<1>::function, Targets<2>::function, Targets<3>::function, Targets<4>::function, \
   Targets<5>::function, Targets<6>::function, Targets<7>::function, Targets<8>::function, \
   Targets<9>::function, Targets<10>::function}
constexpr decltype(&Targets<1>::score) kScoreTargets[kMaxContexts] = MINDVEC_BUILDS(score);
constexpr decltype(&Targets<1>::move) kMoveTargets[kMaxContexts] = MINDVEC_BUILDS(move);

// row += scale * values
MINDVEC_INLINE void add_scaled(float* row, float scale, const float* values, int64_t columns) {
  for (int64_t line = 0; line < columns; line += kRowMultiple) {
    MINDVEC_UNROLL
    for (int64_t at = line; at < line + kRowMultiple; at += kLanes) {
      store(row + at, load(row + at) + scale * load(values + at));
    }
  }
}

MINDVEC_INLINE Floats size_of(Floats x) { return x > Floats{} ? x : -x; }

// Of up to kMaxContexts values, with no branch on their number.
MINDVEC_INLINE float sum_of_first(const float* values, int count) {
  Floats sum{};
  MINDVEC_UNROLL
  for (int k = 0; k < kMaxContexts; k += kLanes) {
    sum += lane_numbers() + k < count ? load(values + k) : Floats{};
  }
  return sum_of(sum);
}

}  // namespace
}  // namespace mindvec
