// Products of table rows, in register tiles, for the updates of panels. `Format` is one of
// number_formats.h, and places in a row are counted in bytes.
#pragma once

#include <type_traits>

#include "cpu/number_formats.h"
#include "cpu/panel_update.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

constexpr int kLineVectors = kLineBytes / kVectorBytes;

// Prefetches the next panel's rows from inside the arithmetic, because a burst of prefetches fills
// the miss queue and stalls like plain loads. It takes a line of several rows at a time, so that
// their pages are looked up side by side.
class Prefetcher {
 public:
  Prefetcher(const Row* rows, int count, int64_t bytes, int calls)
      : rows_(rows),
        end_(rows + count),
        bytes_(bytes),
        lines_((count + kPrefetchedTogether - 1) / kPrefetchedTogether * (bytes / kLineBytes)),
        calls_(calls) {}

  inline __attribute__((always_inline)) void advance() {
    for (owed_ += lines_; owed_ > 0 && rows_ < end_; owed_ -= calls_) {
      MINDVEC_UNROLL
      for (int k = 0; k < kPrefetchedTogether; ++k) __builtin_prefetch(rows_[k] + at_, 1);
      if ((at_ += kLineBytes) == bytes_) at_ = 0, rows_ += kPrefetchedTogether;
    }
  }

 private:
  const Row *rows_, *const end_;
  int64_t at_ = 0;
  const int64_t bytes_;
  const int lines_, calls_;
  int owed_ = 0;  // lines, times calls_
};

// A load that is made once. GCC would otherwise repeat it as the memory operand of each
// multiply-add, and the load ports would be the bottleneck.
template <typename Format>
MINDVEC_INLINE typename Format::Vector load_once(const char* from) {
  return in_register(load<typename Format::Vector>(from));
}

// scores[j * kScoreStride + i] = outputs[j] . inputs[i], for a few outputs and 4 inputs.
template <typename Format>
MINDVEC_INLINE void score_tile(const Row* inputs, const Row* outputs, int64_t bytes,
                               float* scores) {
  constexpr int kOutputs = Format::kScoredOutputs;
  typename Format::Sums sums[kOutputs][4] = {};
  int64_t at = 0;
  do {
    MINDVEC_UNROLL
    for (int v = 0; v < kLineVectors; ++v, at += kVectorBytes) {
      typename Format::Vector output[kOutputs];
      MINDVEC_UNROLL
      for (int j = 0; j < kOutputs; ++j) output[j] = load_once<Format>(outputs[j] + at);
      MINDVEC_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto input = load_once<Format>(inputs[i] + at);
        MINDVEC_UNROLL
        for (int j = 0; j < kOutputs; ++j)
          sums[j][i] = Format::plus_dot(sums[j][i], input, output[j]);
      }
    }
  } while (at < bytes);
  MINDVEC_UNROLL
  for (int j = 0; j < kOutputs; ++j) {
    store(scores + j * kScoreStride, four_scores_of<Format>(sums[j]));
  }
}

// For 6 results and V vectors from the place `at` on, hands `finish` the sum over k of
// weights[result * kResultStride + k * kTermStride] * rows[k].
template <typename Format, int V, int kResultStride, int kTermStride, typename Finish>
MINDVEC_INLINE void mix_tile(const float* weights, const Row* rows, int count, int64_t at,
                             Finish finish) {
  if (count <= 0 || count % 2) __builtin_unreachable();
  typename Format::Vector sums[6][V] = {};
#pragma GCC unroll 2
  for (int k = 0; k < count; ++k) {
    typename Format::Vector row[V];
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) row[v] = load_once<Format>(rows[k] + at + v * kVectorBytes);
    MINDVEC_UNROLL
    for (int result = 0; result < 6; ++result) {
      const auto weight = Format::broadcast(weights + result * kResultStride + k * kTermStride);
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v)
        sums[result][v] = Format::plus_product(sums[result][v], weight, row[v]);
    }
  }
  MINDVEC_UNROLL
  for (int result = 0; result < 6; ++result) {
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) finish(result, at + v * kVectorBytes, sums[result][v]);
  }
}

// mix_tile over whole rows. Twelve sums keep the multipliers busy, where six would not.
template <typename Format, int kResultStride, int kTermStride, typename Finish>
MINDVEC_INLINE void mix(const float* weights, const Row* rows, int count, int64_t bytes,
                        Prefetcher& prefetcher, Finish finish) {
  int64_t at = 0;
  for (; at + 2 * kVectorBytes <= bytes; at += 2 * kVectorBytes) {
    prefetcher.advance();
    mix_tile<Format, 2, kResultStride, kTermStride>(weights, rows, count, at, finish);
  }
  if (kLineVectors == 1 && at < bytes) {
    mix_tile<Format, 1, kResultStride, kTermStride>(weights, rows, count, at, finish);
  }
}

// Calls visit(width, at) over a row, where `width` is a constant number of vectors.
template <int kWidest, typename Visit>
MINDVEC_INLINE void for_each_chunk(int64_t bytes, Visit visit) {
  int64_t at = 0;
  for (; at + kWidest * kVectorBytes <= bytes; at += kWidest * kVectorBytes) {
    visit(std::integral_constant<int, kWidest>(), at);
  }
  for (; at < bytes; at += kLineBytes) visit(std::integral_constant<int, kLineVectors>(), at);
}

// A build for each number of targets, so that one unpredictable jump replaces many loop exits.
template <typename Format, int N>
struct Targets {
  using Vector = typename Format::Vector;

  // May write three floats past the scores.
  static void score(const char* input, const Row* targets, int64_t bytes, float* scores) {
    constexpr int kSplit =
        N <= 5 && kLineVectors > 1 && !Format::kIsFixedPoint ? 2 : 1;  // more sums in flight
    typename Format::Sums sums[kSplit][(N + 3) / 4 * 4] = {};
    int64_t at = 0;
    do {
      MINDVEC_UNROLL
      for (int v = 0; v < kLineVectors; ++v, at += kVectorBytes) {
        const Vector own = load_once<Format>(input + at);
        auto* const sum = sums[v % kSplit];
        MINDVEC_UNROLL
        for (int j = 0; j < N; ++j)
          sum[j] = Format::plus_dot(sum[j], own, load<Vector>(targets[j] + at));
      }
    } while (at < bytes);
    auto* const sum = sums[0];
    MINDVEC_UNROLL
    for (int j = 0; j < N * (kSplit - 1); ++j) sum[j] += sums[kSplit - 1][j];
    MINDVEC_UNROLL
    for (int j = 0; j < N; j += 4) {
      store(scores + j, four_scores_of<Format>(sum + j));
    }
  }

  // change += weights . targets, and targets[j] += scales[j] * input.
  static void move(const char* input, const Row* rows, int64_t bytes, const float* weights,
                   const float* scales, Vector noise, Row change) {
    Row targets[N];
    MINDVEC_UNROLL
    for (int j = 0; j < N; ++j) targets[j] = rows[j];
    for_each_chunk<4>(bytes, [&](auto width, int64_t at) {
      constexpr int V = width;
      Vector own[V], sum[V];
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) {
        own[v] = load_once<Format>(input + at + v * kVectorBytes);
        sum[v] = load<Vector>(change + at + v * kVectorBytes);
      }
      MINDVEC_UNROLL
      for (int j = 0; j < N; ++j) {
        const Vector weight = Format::broadcast(weights + j);
        const auto scale = Format::scale(scales + j, noise);
        Vector target[V];
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v)
          target[v] = load_once<Format>(targets[j] + at + v * kVectorBytes);
        MINDVEC_UNROLL
        for (int v = 0; v < V; ++v) {
          sum[v] = Format::plus_product(sum[v], weight, target[v]);
          store(targets[j] + at + v * kVectorBytes, Format::moved(target[v], scale, own[v]));
        }
      }
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) store(change + at + v * kVectorBytes, sum[v]);
    });
  }
};

#define MINDVEC_BUILDS(function)                                                             \
  {Targets<Format, 1>::function, Targets<Format, 2>::function, Targets<Format, 3>::function, \
   Targets<Format, 4>::function, Targets<Format, 5>::function, Targets<Format, 6>::function, \
   Targets<Format, 7>::function, Targets<Format, 8>::function, Targets<Format, 9>::function, \
   Targets<Format, 10>::function}
template <typename Format>
constexpr decltype(&Targets<Format, 1>::score) kScoreTargets[kMaxContexts] = MINDVEC_BUILDS(score);
template <typename Format>
constexpr decltype(&Targets<Format, 1>::move) kMoveTargets[kMaxContexts] = MINDVEC_BUILDS(move);

// The rows are summed in 32 bits and divided once, so that in fixed point no row's share rounds to
// nothing. plus(sums, values, part, k) adds a part of row k. With kAhead, the row that many places
// later in `rows` is prefetched beside each row.
template <typename Format, int kAhead = 0, typename Plus>
MINDVEC_INLINE void scaled_sum_of_rows(const Row* rows, int count, float share, int64_t bytes,
                                       Row mean, Plus plus) {
  constexpr int kParts = Format::kParts;
  for_each_chunk<8 / kParts>(bytes, [&](auto width, int64_t at) {
    constexpr int V = width;
    typename Format::Sums sums[V][kParts] = {};
    for (int k = 0; k < count; ++k) {
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) {
        const int64_t place = at + v * kVectorBytes;
        if (kAhead && v % kLineVectors == 0) __builtin_prefetch(rows[k + kAhead] + place, 1);
        const auto values = load_once<Format>(rows[k] + place);
        MINDVEC_UNROLL
        for (int p = 0; p < kParts; ++p) sums[v][p] = plus(sums[v][p], values, p, k);
      }
    }
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) {
      Floats parts[kParts];
      MINDVEC_UNROLL
      for (int p = 0; p < kParts; ++p) parts[p] = share * Format::to_floats(sums[v][p]);
      store(mean + at + v * kVectorBytes, Format::from_parts(parts));
    }
  });
}

template <typename Format, int kAhead = 0>
MINDVEC_INLINE void mean_of_rows(const Row* rows, int count, int64_t bytes, Row mean) {
  const auto plus = [](auto sums, auto values, int part, int) {
    return Format::plus_part(sums, values, part);
  };
  scaled_sum_of_rows<Format, kAhead>(rows, count, 1.f / count, bytes, mean, plus);
}

// Writes the mean of a window's inputs, which begin at the place `first` of the panels' inputs.
template <typename Format>
MINDVEC_INLINE void mean_of_inputs(const Panels& panels, int first, int count, int64_t bytes,
                                   Row mean) {
  const Row* const rows = panels.inputs.rows + first;
  if (!panels.input_weights) return mean_of_rows<Format>(rows, count, bytes, mean);
  const int32_t* const weights = panels.input_weights + first;
  int total = 0;
  for (int k = 0; k < count; ++k) total += weights[k];
  const auto plus = [=](auto sums, auto values, int part, int k) {
    return Format::plus_weighted_part(sums, values, part, weights[k]);
  };
  scaled_sum_of_rows<Format>(rows, count, 1.f / total, bytes, mean, plus);
}

// rows[k] += scales[k] * change
template <typename Format>
MINDVEC_INLINE void move_rows(const Row* rows, int count, const float* scales, int64_t bytes,
                              typename Format::Vector noise, const char* change) {
  using Vector = typename Format::Vector;
  for_each_chunk<8>(bytes, [&](auto width, int64_t at) {
    constexpr int V = width;
    Vector changes[V];
    MINDVEC_UNROLL
    for (int v = 0; v < V; ++v) changes[v] = load<Vector>(change + at + v * kVectorBytes);
    for (int k = 0; k < count; ++k) {
      const auto scale = Format::scale(scales + k, noise);
      const Row row = rows[k] + at;
      MINDVEC_UNROLL
      for (int v = 0; v < V; ++v) {
        store(row + v * kVectorBytes,
              Format::moved(load<Vector>(row + v * kVectorBytes), scale, changes[v]));
      }
    }
  });
}

// Each vector's squares become floats at once, so that even the longest row cannot overflow.
template <typename Format>
MINDVEC_INLINE float squared_length(const char* row, int64_t bytes) {
  Floats squares{};
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const auto values = load<typename Format::Vector>(row + at);
    squares += abs_of(Format::to_floats(Format::plus_dot(typename Format::Sums{}, values, values)));
  }
  return sum_of(squares);
}

// Sums up to kMaxContexts values, with no branch on their number.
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
