// The update for one window, as three small matrix products. With X the input rows of its
// contexts, and Y the output rows of its center and negatives:
//
//   S = X Y^T      G = -rate * dloss/dS      X += G Y      Y += G^T X
//
// Y is taken M <= 6 rows at a time, because six rows and their six changes leave just enough of
// AVX2's 16 registers for a context, its change and an entry of G.
#include "cpu/update.h"

#include <math.h>

#include "common/objective.h"
#include "cpu/simd.h"

namespace mindvec {
namespace {

constexpr int kMaxScores = (kMaxContexts * kGroupRows + kLanes - 1) / kLanes * kLanes;

// Sums losses with one logarithm for many pairs.
class LossSum {
 public:
  // Takes one group's terms. A pair's factor is at most 2, so float32 holds a product of 120.
  void add(Floats linear, Floats factor) {
    linear_ += linear;
    product_ *= factor;
    if (++groups_ == 120 * kLanes / kMaxScores) flush();
  }

  double total() {
    flush();
    return total_;
  }

 private:
  void flush() {
    for (int lane = 0; lane < kLanes; ++lane) total_ += linear_[lane] + logf(product_[lane]);
    linear_ = Floats{};
    product_ = Floats{} + 1;
    groups_ = 0;
  }

  Floats linear_{}, product_ = Floats{} + 1;
  int groups_ = 0;
  double total_ = 0;
};

// The sign of each score of a group of M outputs: -1 but for the center, which leads the first
// group.
template <int M>
struct Signs {
  float values[2][kMaxScores] = {};
  constexpr Signs() {
    for (int k = 0; k < kMaxScores; ++k) {
      values[0][k] = -1;
      values[1][k] = k % M == 0 ? 1 : -1;
    }
  }
};

struct Group {
  float* const* contexts;
  int context_count;
  float* const* outputs;
  bool has_center;
  // Rows that come next: M outputs, and one context. They are fetched a line at a time from inside
  // the arithmetic, because a burst of prefetches fills the miss queue and stalls like plain loads.
  float* const* next_outputs;
  const float* next_context;
};

// scores[i * M + j] = contexts[i] . outputs[j] for T contexts. May write three floats past them.
template <int T, int M>
MINDVEC_INLINE void score_tile(float* const* contexts, float* const* outputs, int64_t columns,
                               float* scores) {
  Floats sums[(T * M + 3) / 4 * 4] = {};
  int64_t column = 0;
  do {
    Floats context[T];
    MINDVEC_UNROLL
    for (int i = 0; i < T; ++i) context[i] = in_register(load(contexts[i] + column));
    MINDVEC_UNROLL
    for (int j = 0; j < M; ++j) {
      const Floats output = in_register(load(outputs[j] + column));
      MINDVEC_UNROLL
      for (int i = 0; i < T; ++i) sums[i * M + j] += context[i] * output;
    }
  } while ((column += kLanes) < columns);
  MINDVEC_UNROLL
  for (int k = 0; k < T * M; k += 4) {
    store(scores + k, sum_each(sums[k], sums[k + 1], sums[k + 2], sums[k + 3]));
  }
}

// Turns S into G in place.
MINDVEC_INLINE void scores_to_coefficients(float* scores, const float* signs, int count, float rate,
                                           LossSum& loss) {
  const Floats zero{}, one = zero + 1;
  Floats linear = zero, factor = one;
  for (int first = 0; first < count; first += kLanes) {
    const auto objective = negative_sampling(load(scores + first), load(signs + first), 0,
                                             [](Floats x) { return exp_of_negative(x); });
    store(scores + first, rate * objective.negative_gradient);
    const Ints real = lane_numbers() + first < count;
    linear += real ? objective.loss_linear : zero;
    factor *= real ? objective.loss_factor : one;
  }
  loss.add(linear, factor);
}

// Both updates for one vector of columns. Each write adds to what is in memory, so a word that
// occurs twice gets both of its gradients.
template <int M>
MINDVEC_INLINE void apply_updates(float* const* contexts, int context_count, float* const* outputs,
                                  int64_t column, const float* coefficients) {
  Floats output[M], change[M] = {};
  MINDVEC_UNROLL
  for (int j = 0; j < M; ++j) output[j] = in_register(load(outputs[j] + column));
#pragma GCC unroll 10
  for (int i = 0; i < context_count; ++i) {
    const Floats context = in_register(load(contexts[i] + column));
    Floats moved = context;
    MINDVEC_UNROLL
    for (int j = 0; j < M; ++j) {
      moved += coefficients[i * M + j] * output[j];
      change[j] += coefficients[i * M + j] * context;
    }
    store(contexts[i] + column, moved);
  }
  MINDVEC_UNROLL
  for (int j = 0; j < M; ++j) store(outputs[j] + column, load(outputs[j] + column) + change[j]);
}

// N is the number of contexts, or 0 where it is known only at run time.
template <int M, int N>
void update_group(const Group& group, int64_t columns, float rate, float* scores, LossSum& loss) {
  const int count = N ? N : group.context_count;
  float* const* const contexts = group.contexts;
  float* outputs[M];
  MINDVEC_UNROLL
  for (int j = 0; j < M; ++j) outputs[j] = group.outputs[j];

  int i = 0;
#pragma GCC unroll 1
  for (; i + 2 <= count; i += 2) score_tile<2, M>(contexts + i, outputs, columns, scores + i * M);
  if (i < count) score_tile<1, M>(contexts + i, outputs, columns, scores + i * M);

  static constexpr Signs<M> kSigns;
  scores_to_coefficients(scores, kSigns.values[group.has_center], count * M, rate, loss);

#pragma GCC unroll 1
  for (int64_t column = 0; column < columns; column += kLanes) {
    if (column % kRowMultiple == 0) {
      __builtin_prefetch(group.next_context + column, 1);
      MINDVEC_UNROLL
      for (int j = 0; j < M; ++j) __builtin_prefetch(group.next_outputs[j] + column, 1);
    }
    apply_updates<M>(contexts, count, outputs, column, scores);
  }
}

using UpdateGroup = void(const Group&, int64_t, float, float*, LossSum&);

// A full group has a build for each number of contexts, so that one unpredictable jump replaces a
// loop exit for every vector of columns.
MINDVEC_INLINE UpdateGroup* find_build(int outputs, int contexts) {
  static constexpr UpdateGroup* kFull[kMaxContexts] = {
      update_group<6, 1>, update_group<6, 2>, update_group<6, 3>, update_group<6, 4>,
      update_group<6, 5>, update_group<6, 6>, update_group<6, 7>, update_group<6, 8>,
      update_group<6, 9>, update_group<6, 10>};
  static constexpr UpdateGroup* kShort[kGroupRows - 1] = {update_group<1, 0>, update_group<2, 0>,
                                                          update_group<3, 0>, update_group<4, 0>,
                                                          update_group<5, 0>};
  return outputs >= kGroupRows ? kFull[contexts - 1] : kShort[outputs - 1];
}

// The center's row, then the negatives'. A negative that equals the center is left out, as in
// word2vec.
struct Outputs {
  float* rows[1 + kMaxNegatives] = {};
  int count = 0;

  void find(const Tables& tables, const Samples& samples, int64_t window) {
    const int32_t center = samples.centers[window];
    const int32_t* negatives = samples.negatives + window * samples.negative_count;
    int found = 0;
    rows[found++] = tables.output_table + center * tables.columns;
    for (int k = 0; k < samples.negative_count; ++k) {
      rows[found] = tables.output_table + negatives[k] * tables.columns;
      found += negatives[k] != center;
    }
    count = found;
  }
};

// How many windows ahead rows are prefetched. One is too few where a window has two contexts.
constexpr int kLead = 2;

}  // namespace

void MINDVEC_BUILD_OF(update)(const Tables& tables, const Samples& samples, float rate,
                              Tally& tally) {
  if (samples.count == 0) return;
  const auto clamped = [last = samples.count - 1](int64_t at) { return at < last ? at : last; };
  // A center is a context of the windows before it, up to half the slots earlier.
  const int64_t context_lead = samples.slots / 2 + kLead;

  alignas(64) float scores[kMaxScores + kLanes] = {};
  float* contexts[kMaxContexts];
  Outputs ring[2 * kLead];
  LossSum loss;
  int64_t pairs = 0;

  for (int window = 0; window < kLead; ++window)
    ring[window].find(tables, samples, clamped(window));
  for (int64_t window = 0; window < samples.count; ++window) {
    const Outputs& outputs = ring[window % (2 * kLead)];
    Outputs& next = ring[(window + kLead) % (2 * kLead)];
    next.find(tables, samples, clamped(window + kLead));
    const int32_t entering = samples.centers[clamped(window + context_lead)];
    const float* next_context = tables.input_table + entering * tables.columns;

    const int32_t* words = samples.contexts + window * samples.slots;
    int count = 0, repeats = 0;
    for (int32_t slot = 0, last = kNoWord, before_last = kNoWord; slot < samples.slots; ++slot) {
      const int32_t word = words[slot], is_word = word != kNoWord;
      contexts[slot] = tables.input_table + (word & -is_word) * tables.columns;
      count += is_word;
      repeats += is_word & ((word == last) | (word == before_last));
      before_last = last;
      last = word;
    }
    pairs += count;

    const int together = repeats > kMostRepeats ? 1 : count;
    for (int done = 0; done < count; done += together) {
      for (int first = 0; first < outputs.count; first += kGroupRows) {
        const Group group{contexts + done, together,          outputs.rows + first,
                          first == 0,      next.rows + first, next_context};
        find_build(outputs.count - first, together)(group, tables.columns, rate, scores, loss);
      }
    }
  }
  tally.loss += loss.total();
  tally.pairs += pairs;
}

}  // namespace mindvec
