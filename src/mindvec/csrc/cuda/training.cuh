// The second kernel of a step: it draws negatives and updates the tables.
//
// A block of threads is a *stream*. It takes spans of centers and trains their samples in turn, as
// one thread of the CPU kernel does (update.cc has the three products). One stream therefore
// computes backends/reference/skipgram.py. Many see each other's changes late;
// backends/cuda/staleness.py bounds the harm.
#pragma once

#include "cuda/group.cuh"
#include "cuda/mindvec_cuda.h"

namespace mindvec {

// How many warps a multiprocessor must have room for. With 8, 12 or 16, a thread may have 255, 168
// or 128 registers. More warps hide more latency, but at 16 they spill. benchmarks/gpu.py times
// each.
#ifndef MINDVEC_WARPS_PER_PROCESSOR
#define MINDVEC_WARPS_PER_PROCESSOR 12
#endif

struct TrainTask {
  InputTable input_table;
  GpuTable output_table;
  Sampling sampling;
  Selection selection;
  int spans_per_block;
  Rates rates;
  float progress, progress_per_span;  // along the rates
  Counters* counters;
  float smoothing;
  GpuTable anchors;  // L2-SP's start, with its strengths for caps; or null
};

template <int kWarps, bool kIsCbow>
class Stream {
 public:
  __device__ Stream(const TrainTask& task, Board<kWarps>& board)
      : task_(task), board_(board), groups_(task.output_table, task.smoothing, board) {}

  __device__ __forceinline__ void train_span(unsigned span) {
    const int block = span % task_.selection.count, part = span / task_.selection.count;
    const Kept* kept = task_.selection.kept + int64_t(block) * task_.selection.length;
    const Centers centers = task_.selection.centers[block];
    const int64_t count = centers.last - centers.first;
    const int begin = centers.first + count * part / task_.spans_per_block;
    const int end = centers.first + count * (part + 1) / task_.spans_per_block;
    groups_.rate = rate_at(task_.rates, task_.progress + span * task_.progress_per_span);
    groups_.inverse_rate = 1 / groups_.rate;
    groups_.loss = pairs_ = 0;

    for (int at = begin; at < end; ++at) train_window(kept, at, centers.end);
    held_.release(task_.input_table, groups_.inverse_rate);

    if (threadIdx.x >= kWarp || begin == end) return;
    float loss = groups_.loss;
    for (int half = kWarp / 2; half; half /= 2) loss += __shfl_xor_sync(kAllLanes, loss, half);
    if (threadIdx.x == 0) atomicAdd(&task_.counters->tally.loss, double(loss));
    if (threadIdx.x == 0) atomicAdd(&task_.counters->tally.pairs, double(pairs_));
  }

 private:
  __device__ __forceinline__ void train_window(const Kept* kept, int at, int end) {
    const Kept center = kept[at];
    const int size = center.before + center.after, window = task_.sampling.window;
    const int parts = part_count(size, window, task_.sampling.slots);
    const auto place_of = [&](int context) {
      return at - center.before + context + (context >= center.before);
    };
    for (int part = 0, done = 0; part < parts; ++part) {
      const int upto = part_end(part, parts, size), low = place_of(done);
      if (!held_.covers(low, place_of(upto - 1))) {
        held_.release(task_.input_table, groups_.inverse_rate);
        // Where a whole window fits, the stretch starts as far back as the next ones can reach.
        const int first = 2 * window < kHeldRows ? max(at - window, 0) : low;
        held_.hold(task_.input_table, kept, first, end, groups_.inverse_rate);
      }
      if (threadIdx.x < kWarp) {
        post_contexts(place_of(min(done + int(threadIdx.x), upto - 1)), upto - done);
        post_outputs(center.word, skip_draws(center.draw, part * task_.sampling.negatives));
      }
      __syncthreads();
      if constexpr (kIsCbow) {
        train_cbow(upto - done);
      } else {
        train_skipgram(upto - done);
      }
      done = upto;
    }
  }

  // Lane i has context i.
  __device__ __forceinline__ void post_contexts(int place, int count) {
    const int lane = threadIdx.x, slot = held_.slot_at(place);
    const int last = __shfl_up_sync(kAllLanes, slot, 1);
    const int before_last = __shfl_up_sync(kAllLanes, slot, 2);
    const bool repeats = (lane >= 1 && slot == last) || (lane >= 2 && slot == before_last);
    const int repeat_count = __popc(__ballot_sync(kAllLanes, lane < count && repeats));
    if (lane < kMaxContexts) board_.slots[lane] = slot;
    if (lane == 0) board_.together = repeat_count > kMostRepeats ? 1 : count;
  }

  // Each lane draws a negative.
  __device__ __forceinline__ void post_outputs(int32_t center, uint64_t key) {
    const Sampling& sampling = task_.sampling;
    const int lane = threadIdx.x, negatives = sampling.negatives;
    int count = 1;
    for (int first = 0; first < negatives; first += kWarp) {
      const int32_t word =
          first + lane < negatives
              ? draw_negative(key, first + lane, sampling.noise, sampling.noise_columns)
              : center;
      const unsigned counted = __ballot_sync(kAllLanes, word != center);
      if (word != center) board_.outputs[count + __popc(counted & ((1u << lane) - 1))] = word;
      count += __popc(counted);
    }
    if (lane == 0) board_.outputs[0] = center;
    if (lane == 0) board_.output_count = count;
  }

  __device__ __forceinline__ void train_skipgram(int count) {
    const int together = board_.together, outputs = board_.output_count;
    for (int done = 0; done < count; done += together) {
      ContextRows<kWarps> contexts(held_, board_.slots + done, together);
      groups_.train(contexts, outputs);
      if (!task_.anchors.rows) continue;
#pragma unroll
      for (int i = 0; i < kMaxContexts; ++i) {
        if (i < together) regularise(contexts.slots[i]);
      }
    }
    pairs_ += count;
  }

  // The mean is over all rows of all contexts. Each distinct word then takes the mean's whole
  // change once, so a window of copies of one word moves no faster than any other window.
  __device__ __forceinline__ void train_cbow(int count) {
    float4 sum{};
    int rows = 0;
    unsigned slots = 0;
    for (int i = 0; i < count; ++i) {
      const int slot = board_.slots[i], size = held_.rows_in(slot);
      sum = add_scaled(sum, size, held_.row(slot));
      rows += size;
      slots |= 1u << slot;
    }
    const float4 before = add_scaled({}, 1.f / rows, sum);
    MeanRow mean{before};
    groups_.train(mean, board_.output_count);
    const float4 change = add_scaled(mean.value, -1, before);
    for (; slots; slots &= slots - 1) {
      const int slot = __ffs(slots) - 1;
      held_.move(slot, add_scaled(held_.row(slot), 1, change));
      if (task_.anchors.rows) regularise(slot);
    }
    ++pairs_;
  }

  // L2-SP for one pair. Streams that hold one row all regularise it alike, so the host lowers the
  // caps of such rows (backends/cuda/staleness.py).
  __device__ __forceinline__ void regularise(int slot) {
    const int32_t word = held_.word_in(slot);
    const float strength = __ldg(task_.anchors.caps + word);
    if (strength == 0) return;
    const float4 start = task_.anchors.read(word);
    const float4 distance = add_scaled(held_.row(slot), -1, start);
    held_.move(slot, add_scaled(start, share_kept(groups_.rate, strength), distance));
  }

  const TrainTask& task_;
  Board<kWarps>& board_;
  GroupTrainer<kWarps> groups_;
  HeldRows<kWarps> held_;
  int pairs_;
};

// Spans take the blocks in turn, so the streams are at work in distant parts of the corpus.
template <int kWarps, bool kIsCbow>
static __global__ void __launch_bounds__(kWarps* kWarp, MINDVEC_WARPS_PER_PROCESSOR / kWarps)
    train_spans(const TrainTask task) {
  __shared__ Board<kWarps> board;
  Stream<kWarps, kIsCbow> stream(task, board);
  while (true) {
    if (threadIdx.x == 0) board.span = atomicAdd(&task.counters->next_span, 1u);
    __syncthreads();
    const unsigned span = board.span;
    __syncthreads();
    if (span >= unsigned(task.selection.count * task.spans_per_block)) return;
    stream.train_span(span);
  }
}

// One build of train_spans, with the threads and the shared memory of each of its streams.
struct TrainKernel {
  void (*function)(TrainTask);
  int threads;
  size_t shared_bytes;
};

// A warp has 128 columns. There are builds for 1, 2, 3, 4 and 8 warps.
template <int kWarps = 1>
TrainKernel kernel_for(int64_t columns, bool is_cbow) {
  constexpr int kThreads = kWarps * kWarp;
  if constexpr (4 * kThreads < kMaxGpuColumns) {
    if (columns > 4 * kThreads) return kernel_for<(kWarps < 4 ? kWarps + 1 : 8)>(columns, is_cbow);
  }
  return {is_cbow ? train_spans<kWarps, true> : train_spans<kWarps, false>, kThreads,
          kHeldRows * kThreads * sizeof(float4)};
}

}  // namespace mindvec
