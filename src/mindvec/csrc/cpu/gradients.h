// What panel_update.cc and pair_update.h share: gradient coefficients, and L2-SP.
#pragma once

#include "common/objective.h"
#include "cpu/row_products.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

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
