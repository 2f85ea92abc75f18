// The first kernel of a step: it subsamples blocks of tokens, and finds each center's window.
#pragma once

#include <cuda_runtime.h>

#include "common/sampling.h"

namespace mindvec {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffff;
constexpr int kSelectThreads = 256;

// A token that survives subsampling, or a mark between lines.
struct alignas(16) Kept {
  uint64_t draw;
  int32_t word;
  int16_t before, after;  // its contexts on either side
};

// Of one block's kept tokens [0, end), those in [first, last) are its own, and so the centers.
struct Centers {
  int32_t first, last, end;
};

struct Counters {
  Tally tally;
  unsigned next_span;
  int has_bad_token;
};

// The blocks that are on the GPU for one launch.
struct Selection {
  Kept* kept;        // [count, length]
  Centers* centers;  // [count]
  int count, length;
};

struct SelectTask {
  Sampling sampling;
  Blocks blocks;
  bool is_resident;  // then a block's row of tokens is its index in the corpus
  int64_t epoch;
  Selection selection;
  Counters* counters;
};

// How many threads before this one say yes, and how many in all.
struct Votes {
  int before, total;
};

MINDVEC_INLINE Votes count_votes(bool yes) {
  __shared__ int by_warp[kSelectThreads / kWarp];
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const unsigned ballot = __ballot_sync(kAllLanes, yes);
  if (lane == 0) by_warp[warp] = __popc(ballot);
  __syncthreads();
  Votes votes{__popc(ballot & ((1u << lane) - 1)), 0};
  for (int other = 0; other < kSelectThreads / kWarp; ++other) {
    votes.before += other < warp ? by_warp[other] : 0;
    votes.total += by_warp[other];
  }
  __syncthreads();
  return votes;
}

// A block of threads for each block of tokens, and a thread for each token in turn.
static __global__ void __launch_bounds__(kSelectThreads) select_tokens(const SelectTask task) {
  const int length = task.blocks.length, halo = task.blocks.halo;
  const int64_t index = task.blocks.indices[blockIdx.x];
  const int32_t* tokens = task.blocks.tokens + (task.is_resident ? index : blockIdx.x) * length;
  const int64_t origin = index * (length - 2 * halo) - halo;
  const uint64_t key = epoch_key(task.sampling.seed, task.epoch);
  Kept* const kept = task.selection.kept + int64_t(blockIdx.x) * length;

  int total = 0;
  // Appends the survivors of [begin, end), and returns how many words this thread has read.
  const auto select = [&](int begin, int end) {
    int words = 0;
    for (int first = begin; first < end; first += kSelectThreads) {
      const int at = first + threadIdx.x;
      int32_t token = at < end ? tokens[at] : kNoWord;
      if (token < kNoWord || token >= task.sampling.vocab_size) {
        task.counters->has_bad_token = 1;
        token = kNoWord;
      }
      const uint64_t draw = random_bits(key, origin + at);
      const bool stays = at < end && (token == kNoWord || is_kept(draw, task.sampling.keep[token]));
      const Votes votes = count_votes(stays);
      if (stays) kept[total + votes.before] = {draw, token, 0, 0};
      total += votes.total;
      words += token != kNoWord;
    }
    return words;
  };
  Centers centers;
  select(0, halo);
  centers.first = total;
  int words = select(halo, length - halo);
  centers.last = total;
  select(length - halo, length);
  centers.end = total;
  __syncthreads();

  for (int at = centers.first + threadIdx.x; at < centers.last; at += kSelectThreads) {
    if (kept[at].word == kNoWord) continue;
    const Reach reach = window_reach(kept[at].draw, task.sampling);
    int before = 0, after = 0;
    while (before < reach.before && at - before > 0 && kept[at - before - 1].word != kNoWord)
      ++before;
    while (after < reach.after && at + after + 1 < total && kept[at + after + 1].word != kNoWord)
      ++after;
    kept[at].before = before;
    kept[at].after = after;
  }

  for (int half = kWarp / 2; half; half /= 2) words += __shfl_xor_sync(kAllLanes, words, half);
  if (threadIdx.x % kWarp == 0) atomicAdd(&task.counters->tally.words, double(words));
  if (threadIdx.x == 0) task.selection.centers[blockIdx.x] = centers;
  if (threadIdx.x == 0 && blockIdx.x == 0) task.counters->next_span = 0;
}

}  // namespace mindvec
