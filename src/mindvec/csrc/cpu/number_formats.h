// The two ways in which panel_update.cc holds a row: as floats, or in 16-bit fixed point.
//
// A format multiplies rows by rows, which gives scores, and rows by weights, which gives changes.
// A weight is from -1 to 1. It takes a float's place in memory, in the form that suits the format.
// A scale is the factor by which an update adds a change to a row of a table.
#pragma once

#include "cpu/fixed_point.h"
#include "cpu/simd.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

struct Float32 {
  using Vector = Floats;
  using Sums = Floats;
  using Scale = Floats;

  static constexpr bool kIsFixedPoint = false;

  // Twelve sums in flight hide the latency of a multiply-add.
  static constexpr int kScoredOutputs = 3;

  // For sums of many rows: a vector's values as vectors of floats.
  static constexpr int kParts = 1;
  MINDVEC_INLINE Floats part(Vector values, int) { return values; }
  MINDVEC_INLINE Vector from_parts(const Floats* parts) { return parts[0]; }
  MINDVEC_INLINE Sums plus_part(Sums sums, Vector values, int) { return sums + values; }
  MINDVEC_INLINE Sums plus_weighted_part(Sums sums, Vector values, int, int32_t weight) {
    return sums + float(weight) * values;
  }

  MINDVEC_INLINE Sums plus_dot(Sums sums, Vector a, Vector b) { return sums + a * b; }
  MINDVEC_INLINE Floats to_floats(Sums sums) { return sums; }

  MINDVEC_INLINE Floats to_weights(Floats values) { return values; }
  MINDVEC_INLINE Vector broadcast(const float* weight) { return *weight - Floats{}; }
  MINDVEC_INLINE Vector plus_product(Vector sum, Vector weight, Vector row) {
    return sum + weight * row;
  }

  MINDVEC_INLINE Floats to_scales(Floats values) { return values; }
  MINDVEC_INLINE Vector noise(uint32_t) { return Vector{}; }
  MINDVEC_INLINE Vector next_noise(Vector noise) { return noise; }
  MINDVEC_INLINE Scale scale(const float* stored, Vector&) { return broadcast(stored); }
  MINDVEC_INLINE Vector moved(Vector row, Scale scale, Vector change) {
    return row + scale * change;
  }

  MINDVEC_INLINE Vector difference(Vector after, Vector before) { return after - before; }
  MINDVEC_INLINE Vector plus_share(Vector row, Vector weight, Vector change) {
    return row + weight * change;
  }
};

// Twice as many values fit a register, a cache line and the path from memory.
struct Int16 {
  using Vector = Shorts;
  using Sums = Ints;

  static constexpr bool kIsFixedPoint = true;
  static constexpr int kScoredOutputs = kLanes == 16 ? 6 : 2;  // AVX-512 has 32 registers

  // A sum of many rows would overflow 16 bits. So each lane of 32 bits is split into two parts:
  // its lower value, and its upper value.
  static constexpr int kParts = 2;
  MINDVEC_INLINE Sums plus_part(Sums sums, Vector values, int part) {
    return part ? sums + (Ints(values) >> 16)
                : plus_products_in_pairs(sums, values, Vector(Ints{} + 1));
  }
  MINDVEC_INLINE Sums plus_weighted_part(Sums sums, Vector values, int part, int32_t weight) {
    return plus_products_in_pairs(sums, values, Vector(Ints{} + (weight << 16 * part)));
  }
  MINDVEC_INLINE Floats part(Vector values, int part) {
    return to_floats(plus_part(Sums{}, values, part));
  }

  // Returns the nearest values that 16 bits can hold.
  MINDVEC_INLINE Vector from_parts(const Floats* parts) {
    const auto nearest = [](Floats values) { return Bits(to_integers(values * (1.f / 32768))); };
    return Vector(nearest(parts[1]) << 16 | (nearest(parts[0]) & 0xFFFF));
  }

  MINDVEC_INLINE Sums plus_dot(Sums sums, Vector a, Vector b) {
    return plus_products_in_pairs(sums, a, b);
  }
  // The lanes are added as floats, since together they could overflow.
  MINDVEC_INLINE Floats to_floats(Sums sums) { return converted<Floats>(sums); }

  // Returns the nearest multiples of 2^-15, in units of 2^-15.
  MINDVEC_INLINE Ints to_integers(Floats values) {
    constexpr float kLargest = 32767.f / 32768, kRounder = 384;  // its last bit is worth 2^-15
    values = values < kLargest ? values : Floats{} + kLargest;
    values = values > -kLargest ? values : Floats{} - kLargest;
    return Ints(values + kRounder) - Ints(Floats{} + kRounder);
  }

  // Each weight is stored twice, because a load can broadcast 32 bits but not 16.
  MINDVEC_INLINE Floats to_weights(Floats values) {
    const Bits bits = Bits(to_integers(values)) << 16;
    return Floats(bits | bits >> 16);
  }
  MINDVEC_INLINE Vector broadcast(const float* weight) {
    return Vector(load<int32_t>(weight) + Ints{});
  }

  // The magnitudes of a sum's weights must add up to less than 1, so that the sum cannot overflow.
  MINDVEC_INLINE Vector plus_product(Vector sum, Vector weight, Vector row) {
    add_to(sum, rounded_product(weight, row));
    return sum;
  }

  // Rounded to the nearest, a target's small updates would be lost while a negative's summed ones
  // count, and frequent rows would drift. So a change first gets noise that is worth up to half a
  // unit after the product. The update is then unbiased, and a change of zero still adds zero.
  struct Scale {
    Vector weight, dither;
  };

  // The low half of each scale is its weight, and the high half is the amplitude of its noise.
  MINDVEC_INLINE Floats to_scales(Floats values) {
    const Ints weights = to_integers(values);
    const Floats sizes = abs_of(converted<Floats>(weights));
    const Ints amplitudes = converted<Ints>(16383 / (sizes > 1 ? sizes : Floats{} + 1));
    return Floats(Bits(amplitudes) << 16 | Bits(weights & 0xFFFF));
  }

  // Returns rounding noise from -1 to 1.
  MINDVEC_INLINE Vector noise(uint32_t seed) {
    Bits bits = (kLanes * seed + Bits(lane_numbers())) * 0x9E3779B1;
    bits = (bits ^ bits >> 15) * 0x85EBCA6B;
    return Vector(bits ^ bits >> 16);
  }

  // Moves the noise on by the golden ratio of its range, which spreads it most evenly.
  MINDVEC_INLINE Vector next_noise(Vector noise) { return wrapping_sum(noise, Vector{} + 25033); }

  MINDVEC_INLINE Scale scale(const float* stored, Vector& noise) {
    noise = next_noise(noise);
    const char* const halves = reinterpret_cast<const char*>(stored);
    return {load<int16_t>(halves) + Vector{},
            rounded_product(load<int16_t>(halves + 2) + Vector{}, noise)};
  }
  MINDVEC_INLINE Vector moved(Vector row, Scale scale, Vector change) {
    return saturating_sum(row, rounded_product(scale.weight, saturating_sum(change, scale.dither)));
  }

  // For a change that has been rounded already. ~before is -before - 1, and cannot overflow.
  MINDVEC_INLINE Vector difference(Vector after, Vector before) {
    return saturating_sum(saturating_sum(after, ~before), Vector{} + 1);
  }
  MINDVEC_INLINE Vector plus_share(Vector row, Vector weight, Vector change) {
    return saturating_sum(row, rounded_product(weight, change));
  }
};

template <typename Format>
MINDVEC_INLINE Quad four_scores_of(const typename Format::Sums* sums) {
  return sum_each(Format::to_floats(sums[0]), Format::to_floats(sums[1]),
                  Format::to_floats(sums[2]), Format::to_floats(sums[3]));
}

}  // namespace
}  // namespace mindvec
