// What the updates of panels share: gradient coefficients, capped rates, and L2-SP.
#pragma once

#include "common/objective.h"
#include "cpu/row_products.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

// Each stage of an update gets all the registers to itself.
#define MINDVEC_STAGE __attribute__((noinline))

constexpr int kWindowVectors = (kPanelWindows + kLanes - 1) / kLanes;

// Returns a little more than a row's load, to leave room for rounding.
template <typename Real>
MINDVEC_INLINE Real divisor_for(Real row_load) {
  return 1.0625f * row_load + 1e-20f;
}

MINDVEC_INLINE Objective<Floats> objective_of(Floats scores, Floats sign, float smoothing) {
  return negative_sampling(scores, sign, smoothing, [](Floats x) { return exp_of_negative(x); });
}

// Turns products of rows into coefficients, weight * -dloss/dscore, in place. Returns the weighted
// losses.
MINDVEC_INLINE Floats to_coefficients(float* scores, Floats sign, Floats weight,
                                      const PanelOptions& options) {
  const auto objective = objective_of(options.score_unit * load(scores), sign, options.smoothing);
  store(scores, weight * objective.negative_gradient);
  return weight * (objective.loss_linear + log_from_one_to_two(objective.loss_factor));
}

// Does the same for a panel's negatives, whose scores are [count, kScoreStride]. `shares` has the
// weight with which each window meets a negative. Adds to the windows' loads, and sets the
// negatives'. A window's negatives have one weight, so their loss factors share a logarithm.
MINDVEC_INLINE Floats shared_negatives_to_coefficients(float* all_scores, int count,
                                                       const float* shares,
                                                       const PanelOptions& options,
                                                       Prefetcher& prefetcher, float* window_loads,
                                                       float* negative_loads) {
  constexpr int kMostFactors = 96;  // each is at most 2, so their product is finite
  const float unit = options.score_unit, smoothing = options.smoothing;
  Floats losses[kWindowVectors] = {}, loads[kWindowVectors] = {}, loss{};
  for (int j = 0; j < count;) {
    Floats factors[kWindowVectors];
    for (Floats& factor : factors) factor = Floats{} + 1;
    for (int left = kMostFactors; left && j < count; --left, ++j) {
      Floats row_load{};
      prefetcher.advance();
      MINDVEC_UNROLL
      for (int v = 0; v < kWindowVectors; ++v) {
        float* const scores = all_scores + j * kScoreStride + v * kLanes;
        const auto objective = objective_of(unit * load(scores), Floats{} - 1, smoothing);
        const Floats coefficients = load(shares + v * kLanes) * objective.negative_gradient;
        store(scores, coefficients);
        losses[v] += objective.loss_linear;
        factors[v] *= objective.loss_factor;
        loads[v] += abs_of(coefficients);
        row_load += abs_of(coefficients);
      }
      negative_loads[j] = sum_of(row_load);
    }
    for (int v = 0; v < kWindowVectors; ++v) losses[v] += log_from_one(factors[v]);
  }
  for (int v = 0; v < kWindowVectors; ++v) {
    store(window_loads + v * kLanes, load(window_loads + v * kLanes) + loads[v]);
    loss += load(shares + v * kLanes) * losses[v];
  }
  return loss;
}

MINDVEC_INLINE Floats capped_rates(float rate, Floats loads, float limit) {
  return rate * loads > limit ? limit / loads : Floats{} + rate;
}

// Returns the largest squared length among the rows, or `longest` if that is larger.
template <typename Format>
float longest_of(const Row* rows, int count, const PanelOptions& options, float longest) {
  for (int k = 0; k < count; ++k) {
    const float length = options.score_unit * squared_length<Format>(rows[k], options.row_bytes);
    longest = length > longest ? length : longest;
  }
  return longest;
}

// Adds weight * change to the row of a word, and then applies L2-SP for `pairs` pairs. The row must
// hold floats.
MINDVEC_INLINE void move_anchored(Row row, int32_t word, float weight, const char* change,
                                  float rate, int pairs, const PanelOptions& options) {
  const int64_t bytes = options.row_bytes;
  const float strength = options.anchors.strengths[word];
  if (strength == 0) return move_rows<Float32>(&row, 1, &weight, bytes, Floats{}, change);
  const char* const start = reinterpret_cast<const char*>(options.anchors.start) + word * bytes;
  const float kept = share_kept(rate, strength * pairs);
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const Floats anchor = load(start + at);
    store(row + at, anchor + kept * (load(row + at) - anchor + weight * load(change + at)));
  }
}

}  // namespace
}  // namespace mindvec
