// Every random choice of training, as a pure function of (seed, epoch, place in the corpus).
// No generator carries state, so the draws do not depend on how blocks are cut, ordered or shared
// out.
#pragma once

#include "common/mindvec.h"
#include "common/portable.h"

namespace mindvec {

constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// The `index`-th output of SplitMix64 (Steele, Lea and Flood, 2014) from the state `key`.
MINDVEC_INLINE uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * kGoldenGamma;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The key whose outputs are those of `key` after its first `count`.
MINDVEC_INLINE uint64_t skip_draws(uint64_t key, uint64_t count) {
  return key + count * kGoldenGamma;
}

MINDVEC_INLINE uint64_t epoch_key(int64_t seed, int64_t epoch) {
  return random_bits(random_bits(seed, 0), epoch);
}

// Scales the upper half of `bits` to [0, limit).
MINDVEC_INLINE uint32_t scale_down(uint64_t bits, uint64_t limit) {
  return ((bits >> 32) * limit) >> 32;
}

// A token's draw is random_bits(epoch key, position). Its lower half decides subsampling, its upper
// half the window's reach, and the whole is the key of that token's negatives.
MINDVEC_INLINE bool is_kept(uint64_t draw, uint32_t keep) { return uint32_t(draw) <= keep; }

// How many places a window reaches on each side of its center, unless the line ends first.
struct Reach {
  int before, after;
};

MINDVEC_INLINE Reach window_reach(uint64_t draw, const Sampling& sampling) {
  const int reach =
      sampling.shortest_reach + scale_down(draw, sampling.window - sampling.shortest_reach + 1);
  return {sampling.side == kLater ? 0 : reach, sampling.side == kEarlier ? 0 : reach};
}

// A window with more contexts than slots is split into parts. Most settings avoid the division.
MINDVEC_INLINE int part_count(int contexts, int window, int slots) {
  return 2 * window <= slots ? contexts > 0 : (contexts + slots - 1) / slots;
}

// How many contexts are in the parts up to this one. The parts differ in size by at most one.
MINDVEC_INLINE int part_end(int part, int parts, int contexts) {
  return parts == 1 ? contexts : (part + 1) * contexts / parts;
}

MINDVEC_INLINE int32_t draw_negative(uint64_t draw, int index, const NoiseColumn* noise,
                                     int64_t noise_columns) {
  const uint64_t bits = random_bits(draw, index);
  const uint32_t column = scale_down(bits, noise_columns);
  // A mask is used, because a branch here would be unpredictable.
  const uint32_t own = -uint32_t(uint32_t(bits) < noise[column].threshold);
  const NoiseColumn& run = noise[(column & own) | (noise[column].alias & ~own)];
  return run.first_word + scale_down(bits * kGoldenGamma, run.word_count);
}

}  // namespace mindvec
