// The negative-sampling objective for one score or a SIMD vector of them, and the learning rate.
#pragma once

#include "common/mindvec.h"
#include "common/portable.h"

namespace mindvec {

// With z = sign * score (sign is +1 for the center and -1 for a negative) and e = exp(-|z|):
//
//   loss          = log(1 + exp(-z))   = max(-z, 0) + log(1 + e)
//   -dloss/dscore = sign * sigmoid(-z) = sign * (z > 0 ? e : 1) / (1 + e)
//
// Label smoothing by s makes the targets 1 - s and s. It adds s * z to the loss, and takes
// sign * s from the negative gradient.
//
// The logarithm is left to the caller, who can multiply many `loss_factor`s and take it once.
template <typename Real>
struct Objective {
  Real negative_gradient;  // -dloss/dscore
  Real loss_linear;        // NaN if the score is
  Real loss_factor;        // in [1, 2]
};

// exp(-30) vanishes beside 1 in float32, yet keeps the updates clear of slow denormal numbers.
constexpr float kLargestExponent = 30;

template <typename Real, typename Exp>
MINDVEC_INLINE Objective<Real> negative_sampling(Real score, Real sign, float smoothing, Exp exp) {
  const Real zero{}, one = zero + 1, largest = zero + kLargestExponent;
  const Real z = sign * score;
  const Real size = z > zero ? z : -z;
  const Real e = exp(-(size < largest ? size : largest));
  return {sign * ((z > zero ? e : one) / (one + e) - smoothing),
          (z > zero ? zero : -z) + smoothing * z, one + e};
}

// L2-SP as an implicit update, which is stable at any strength. Returns the share of its distance
// from the start that a row keeps after its gradient update.
MINDVEC_INLINE float share_kept(float rate, float strength) {
  return strength > 3e38f ? 0 : 1 / (1 + rate * strength);
}

// Returns the learning rate at `progress`, which runs from 0 to 1 over a step.
MINDVEC_INLINE float rate_at(const Rates& rates, double progress) {
  const double place = progress * (rates.count - 1);
  const int64_t knot = place < rates.count - 1 ? int64_t(place) : rates.count - 2;
  return rates.knots[knot] + (rates.knots[knot + 1] - rates.knots[knot]) * (place - knot);
}

}  // namespace mindvec
