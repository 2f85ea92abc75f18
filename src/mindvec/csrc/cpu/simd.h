// The widest float vector of the instruction set being compiled, through the vector extensions of
// GCC and Clang. Four lanes are NEON on aarch64, SSE2 on x86-64 and plain floats anywhere else.
#pragma once

#include <stdint.h>

#include <type_traits>

#include "common/portable.h"

// A test may ask for more lanes than the processor has; the compiler then splits each vector.
#if defined(MINDVEC_LANES)
#define MINDVEC_SPLIT_VECTORS
#elif defined(__AVX512F__)
#define MINDVEC_LANES 16
#elif defined(__AVX2__)
#define MINDVEC_LANES 8
#else
#define MINDVEC_LANES 4
#endif

#if MINDVEC_LANES == 16
#define MINDVEC_EACH_QUAD(pick) pick(0), pick(4), pick(8), pick(12)
#elif MINDVEC_LANES == 8
#define MINDVEC_EACH_QUAD(pick) pick(0), pick(4)
#else
#define MINDVEC_EACH_QUAD(pick) pick(0)
#endif

#if defined(__clang__)
#define MINDVEC_SHUFFLE(a, b, pick) __builtin_shufflevector(a, b, MINDVEC_EACH_QUAD(pick))
#else
#define MINDVEC_SHUFFLE(a, b, pick) __builtin_shuffle(a, b, Ints{MINDVEC_EACH_QUAD(pick)})
#endif

// Loops over register tiles must unroll whole, or their arrays land in memory.
#define MINDVEC_UNROLL _Pragma("GCC unroll 32")

namespace mindvec {

constexpr int kLanes = MINDVEC_LANES, kVectorBytes = 4 * kLanes;

typedef float Floats __attribute__((vector_size(kVectorBytes)));
typedef int32_t Ints __attribute__((vector_size(kVectorBytes)));
typedef uint32_t Bits __attribute__((vector_size(kVectorBytes)));
typedef float Quad __attribute__((vector_size(16)));

template <typename Vector = Floats>
MINDVEC_INLINE Vector load(const void* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// Keeps the compiler from loading the value again, or from regrouping the sum that made it.
template <typename Vector>
MINDVEC_INLINE Vector in_register(Vector value) {
#if defined(__x86_64__) && !defined(MINDVEC_SPLIT_VECTORS)
  asm("" : "+v"(value));
#endif
  return value;
}

// Not memcpy, after which the compiler would take every pointer to have changed.
template <typename Vector>
MINDVEC_INLINE void store(void* to, Vector value) {
  typedef std::remove_reference_t<decltype(value[0])> Lane;
  typedef Lane Unaligned __attribute__((vector_size(sizeof(Vector)), aligned(sizeof(Lane))));
  *static_cast<Unaligned*>(to) = value;
}

// Converts the value in each lane, as a cast converts a number.
template <typename To, typename From>
MINDVEC_INLINE To converted(From values) {
#if defined(__clang__) || __GNUC__ >= 9
  return __builtin_convertvector(values, To);
#else
  To result = {};
  for (int lane = 0; lane < kLanes; ++lane) result[lane] = values[lane];
  return result;
#endif
}

MINDVEC_INLINE Floats abs_of(Floats x) { return Floats(Bits(x) & 0x7FFFFFFF); }

// 0, 1, 2, ...
MINDVEC_INLINE Ints lane_numbers() {
#define MINDVEC_COUNT(q) q, q + 1, q + 2, q + 3
  return Ints{MINDVEC_EACH_QUAD(MINDVEC_COUNT)};
}

// Each even lane gets the value of the odd lane after it.
MINDVEC_INLINE Bits next_lanes(Bits values) {
#define MINDVEC_ODD_LANES(q) q + 1, q + 1, q + 3, q + 3
  return MINDVEC_SHUFFLE(values, values, MINDVEC_ODD_LANES);
}

// The sum of the lanes of each of four vectors: a 4 x 4 transpose that adds as it goes.
MINDVEC_INLINE Quad sum_each(Floats a, Floats b, Floats c, Floats d) {
#define MINDVEC_ZIP_LOW(q) q, kLanes + q, q + 1, kLanes + q + 1
#define MINDVEC_ZIP_HIGH(q) q + 2, kLanes + q + 2, q + 3, kLanes + q + 3
#define MINDVEC_LOW_HALVES(q) q, q + 1, kLanes + q, kLanes + q + 1
#define MINDVEC_HIGH_HALVES(q) q + 2, q + 3, kLanes + q + 2, kLanes + q + 3
  const Floats ab =
      MINDVEC_SHUFFLE(a, b, MINDVEC_ZIP_LOW) + MINDVEC_SHUFFLE(a, b, MINDVEC_ZIP_HIGH);
  const Floats cd =
      MINDVEC_SHUFFLE(c, d, MINDVEC_ZIP_LOW) + MINDVEC_SHUFFLE(c, d, MINDVEC_ZIP_HIGH);
  const union {
    Floats whole;
    Quad quads[kLanes / 4];
  } abcd = {MINDVEC_SHUFFLE(ab, cd, MINDVEC_LOW_HALVES) +
            MINDVEC_SHUFFLE(ab, cd, MINDVEC_HIGH_HALVES)};
  Quad sums = abcd.quads[0];
  MINDVEC_UNROLL
  for (int quad = 1; quad < kLanes / 4; ++quad) sums += abcd.quads[quad];
  return sums;
}

MINDVEC_INLINE float sum_of(Floats values) {
  const union {
    Floats whole;
    Quad quads[kLanes / 4];
  } parts = {values};
  Quad sums = parts.quads[0];
  MINDVEC_UNROLL
  for (int quad = 1; quad < kLanes / 4; ++quad) sums += parts.quads[quad];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// log(x) for x in [1, 2], to a relative error of 2e-5: a least-squares fit of log(1 + e) / e.
MINDVEC_INLINE Floats log_from_one_to_two(Floats x) {
  const Floats e = x - 1;
  return e * (0.9999903f +
              e * (-0.4993023f +
                   e * (0.3247560f + e * (-0.2088271f + e * (0.0998589f + e * -0.0233336f)))));
}

// log(x) for a finite x of at least 1, from its exponent and its mantissa.
MINDVEC_INLINE Floats log_from_one(Floats x) {
  const Floats exponent = converted<Floats>((Ints(x) >> 23) - 127);
  return 0.693147181f * exponent + log_from_one_to_two(Floats((Bits(x) & 0x7FFFFF) | 0x3F800000));
}

// exp(x) for x in [-80, 0], to a relative error of 4e-6: 2^n * exp(r), with r = x - n log 2 and
// exp(r) from its Taylor series.
MINDVEC_INLINE Floats exp_of_negative(Floats x) {
  constexpr float kRounder = 12582912;  // 1.5 * 2^23: adding it leaves n in the low mantissa bits
  const Floats shifted = x * 1.44269504f + kRounder;
  const Floats r = x - (shifted - kRounder) * 0.693147181f;
  const Floats r2 = r * r;
  const Floats series = (1 + r) + r2 * ((0.5f + r * (1.f / 6)) + r2 * (1.f / 24 + r * (1.f / 120)));
  return (Floats)((Bits)series + ((Bits)shifted << 23));
}

}  // namespace mindvec
