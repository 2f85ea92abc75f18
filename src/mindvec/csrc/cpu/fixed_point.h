// Arithmetic on vectors of 16-bit integers. The vector extensions have no name for most of it, so
// each function has the processors' own instructions and a portable form that gives the same bits.
#pragma once

#include "cpu/simd.h"

#if defined(MINDVEC_SPLIT_VECTORS)
#elif defined(__AVX512BW__)
#define MINDVEC_X86(operation, a, b) _mm512_##operation(__m512i(a), __m512i(b))
#elif defined(__AVX2__)
#define MINDVEC_X86(operation, a, b) _mm256_##operation(__m256i(a), __m256i(b))
#elif defined(__aarch64__)
#define MINDVEC_NEON
#include <arm_neon.h>
#endif

#if defined(MINDVEC_X86)
#include <immintrin.h>
#endif

namespace mindvec {

typedef int16_t Shorts __attribute__((vector_size(sizeof(Floats))));

MINDVEC_INLINE Ints wrapping_sum(Ints a, Ints b) { return Ints(Bits(a) + Bits(b)); }

MINDVEC_INLINE Shorts wrapping_sum(Shorts a, Shorts b) {
  typedef uint16_t Unsigned __attribute__((vector_size(sizeof(Shorts))));
  return Shorts(Unsigned(a) + Unsigned(b));
}

// A wrapping sum in place. Given the usual expression, GCC copies each sum of a register tile in
// every round of its loop.
MINDVEC_INLINE void add_to(Shorts& sum, Shorts values) {
#if defined(MINDVEC_X86)
  asm("vpaddw %1, %0, %0" : "+v"(sum) : "v"(values));
#else
  sum = wrapping_sum(sum, values);
#endif
}

MINDVEC_INLINE Shorts saturating_sum(Shorts a, Shorts b) {
#if defined(MINDVEC_X86)
  return Shorts(MINDVEC_X86(adds_epi16, a, b));
#elif defined(MINDVEC_NEON)
  return Shorts(vqaddq_s16(int16x8_t(a), int16x8_t(b)));
#else
  const Shorts sum = wrapping_sum(a, b);
  return ((a ^ sum) & (b ^ sum)) < 0 ? (a >> 15) ^ INT16_MAX : sum;
#endif
}

// a * b / 2^15, to the nearest integer and a half upwards. Only one of them may be -2^15.
MINDVEC_INLINE Shorts rounded_product(Shorts a, Shorts b) {
#if defined(MINDVEC_X86)
  return Shorts(MINDVEC_X86(mulhrs_epi16, a, b));
#elif defined(MINDVEC_NEON)
  return Shorts(vqrdmulhq_s16(int16x8_t(a), int16x8_t(b)));
#else
  Shorts product;
  for (int lane = 0; lane < 2 * kLanes; ++lane)
    product[lane] = (a[lane] * b[lane] + (1 << 14)) >> 15;
  return product;
#endif
}

// Adds the whole products of two neighbouring values to each sum.
MINDVEC_INLINE Ints plus_products_in_pairs(Ints sums, Shorts a, Shorts b) {
#if defined(MINDVEC_X86) && defined(__AVX512VNNI__)
  return in_register(Ints(_mm512_dpwssd_epi32(__m512i(sums), __m512i(a), __m512i(b))));
#elif defined(MINDVEC_X86)
  asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(MINDVEC_X86(madd_epi16, a, b)));  // as in add_to
  return sums;
#elif defined(MINDVEC_NEON)
  const int16x8_t x(a), y(b);
  return wrapping_sum(
      sums, Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y))));
#else
  const auto lower = [](Shorts values) { return Ints(Bits(values) << 16) >> 16; };
  return wrapping_sum(wrapping_sum(sums, lower(a) * lower(b)), (Ints(a) >> 16) * (Ints(b) >> 16));
#endif
}

// Limits the values to signed bytes. Each lane gets that of `a` as its low byte, and that of `b`.
MINDVEC_INLINE Shorts byte_pairs(Shorts a, Shorts b) {
#if defined(MINDVEC_X86)
#define MINDVEC_BYTES_IN_TURN(quad) 0x09010800, 0x0B030A02, 0x0D050C04, 0x0F070E06
  const Ints order{MINDVEC_EACH_QUAD(MINDVEC_BYTES_IN_TURN)};
  return Shorts(MINDVEC_X86(shuffle_epi8, MINDVEC_X86(packs_epi16, a, b), order));
#else
  const auto limited = [](Shorts values) {
    values = values < INT8_MAX ? values : Shorts{} + INT8_MAX;
    return values > INT8_MIN ? values : Shorts{} + INT8_MIN;
  };
  return (limited(a) & 0xFF) | limited(b) * 256;
#endif
}

// Adds the products of each lane's two unsigned weights and two signed values, if 16 bits hold
// that.
MINDVEC_INLINE Shorts byte_products(Shorts weights, Shorts values) {
#if defined(MINDVEC_X86)
  return Shorts(MINDVEC_X86(maddubs_epi16, weights, values));
#else
  const Shorts low_values = ((values & 0xFF) ^ 0x80) - 0x80;
  return wrapping_sum((weights & 0xFF) * low_values, (weights >> 8 & 0xFF) * (values >> 8));
#endif
}

}  // namespace mindvec
