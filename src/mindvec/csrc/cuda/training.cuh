// The second kernel of a step: it draws negatives and updates the tables.
//
// A block of threads is a *stream*. It takes spans of centers and trains their samples in turn, as
// one thread of the CPU kernel does (update.cc has the three products). One stream therefore
// computes backends/reference/skipgram.py. Many see each other's changes late;
// backends/cuda/staleness.py bounds the harm.
#pragma once

#include "common/objective.h"
#include "cuda/mindvec_cuda.h"
#include "cuda/rows.cuh"

namespace mindvec {

constexpr int kMostWarps = kMaxGpuColumns / 4 / kWarp;

// A tile of scores has one for each lane, bar two.
constexpr int kTileContexts = kWarp / kGroupRows;
constexpr int kTiles = kMaxContexts / kTileContexts;

struct TrainTask {
  GpuTable input_table, output_table;
  Sampling sampling;
  Selection selection;
  int spans_per_block;
  Rates rates;
  float progress, progress_per_span;  // along the rates
  Counters* counters;
  float smoothing;
  GpuTable anchors;  // L2-SP's start, with its strengths for caps; or null
};

// What a stream's warps tell each other. Warp 0 does the work that is not split by columns.
struct Board {
  int32_t outputs[1 + kMaxNegatives];  // the center, then the negatives that differ from it
  int slots[kMaxContexts];             // the contexts' held rows
  int output_count, together;
  unsigned span;
  float partial_scores[kMostWarps][kTiles][kWarp];
  alignas(16) float steps[kTiles][kWarp];
};

// Lane i gets the warp's sum of values[i], for 31 shuffles in all: at each stage a lane hands half
// of its values to a partner, and takes over the partner's other half.
template <int kHalf = kWarp / 2>
MINDVEC_INLINE float sum_across_lanes(float (&values)[kWarp]) {
  const bool is_upper = threadIdx.x & kHalf;
#pragma unroll
  for (int k = 0; k < kHalf; ++k) {
    const float lower = values[k], upper = values[k + kHalf];
    values[k] =
        (is_upper ? upper : lower) + __shfl_xor_sync(kAllLanes, is_upper ? lower : upper, kHalf);
  }
  if constexpr (kHalf > 1) sum_across_lanes<kHalf / 2>(values);
  return values[0];
}

class Stream {
 public:
  __device__ Stream(const TrainTask& task, Board& board) : task_(task), board_(board) {}

  __device__ __forceinline__ void train_span(unsigned span) {
    const int block = span % task_.selection.count, part = span / task_.selection.count;
    const Kept* kept = task_.selection.kept + int64_t(block) * task_.selection.length;
    const Centers centers = task_.selection.centers[block];
    const int64_t count = centers.last - centers.first;
    const int begin = centers.first + count * part / task_.spans_per_block;
    const int end = centers.first + count * (part + 1) / task_.spans_per_block;
    rate_ = rate_at(task_.rates, task_.progress + span * task_.progress_per_span);
    inverse_rate_ = 1 / rate_;
    loss_ = pairs_ = 0;

    for (int at = begin; at < end; ++at) train_window(kept, at, centers.end);
    held_.release(task_.input_table);

    if (threadIdx.x >= kWarp || begin == end) return;
    for (int half = kWarp / 2; half; half /= 2) loss_ += __shfl_xor_sync(kAllLanes, loss_, half);
    if (threadIdx.x == 0) atomicAdd(&task_.counters->tally.loss, double(loss_));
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
        held_.release(task_.input_table);
        // Where a whole window fits, the stretch starts as far back as the next ones can reach.
        const int first = 2 * window < kHeldRows ? max(at - window, 0) : low;
        held_.hold(task_.input_table, kept, first, end, inverse_rate_);
      }
      if (threadIdx.x < kWarp) {
        post_contexts(place_of(min(done + int(threadIdx.x), upto - 1)), upto - done);
        post_outputs(center.word, skip_draws(center.draw, part * task_.sampling.negatives));
      }
      __syncthreads();
      train_sample(upto - done);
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

  __device__ __forceinline__ void train_sample(int contexts) {
    const int together = board_.together, outputs = board_.output_count;
    for (int done = 0; done < contexts; done += together) {
      for (int first = 0; first < outputs; first += kGroupRows) {
        train_group(done, together, first, min(outputs - first, kGroupRows),
                    first + kGroupRows >= outputs);
      }
    }
    pairs_ += contexts;
  }

  // The sample is read off the board before the first barrier, so warp 0 may post the next one as
  // soon as it is through the second.
  __device__ __forceinline__ void train_group(int first_context, int contexts, int first_output,
                                              int outputs, bool is_last) {
    int32_t words[kGroupRows];
    float4 rows[kGroupRows];
    float shares[kGroupRows];
#pragma unroll
    for (int j = 0; j < kGroupRows; ++j) {  // a spare place repeats a row, and gets steps of zero
      words[j] = board_.outputs[first_output + min(j, outputs - 1)];
      rows[j] = task_.output_table.read(words[j]);
      shares[j] = task_.output_table.share(words[j], inverse_rate_);
    }
    int slots[kMaxContexts];
#pragma unroll
    for (int i = 0; i < kMaxContexts; ++i) {
      slots[i] = board_.slots[first_context + min(i, contexts - 1)];
    }

    post_partial_scores(slots, contexts, rows);
    __syncthreads();
    if (threadIdx.x < kWarp) post_steps(contexts, outputs, first_output == 0);
    __syncthreads();

    float4 changes[kGroupRows] = {};
#pragma unroll
    for (int i = 0; i < kMaxContexts; ++i) {
      if (i >= contexts) break;
      const float* steps = &board_.steps[i / kTileContexts][i % kTileContexts * kGroupRows];
      const float4 context = held_.row(slots[i]);
      float4 moved = context;
#pragma unroll
      for (int j = 0; j < kGroupRows; ++j) {
        const float step = steps[j];
        moved = add_scaled(moved, step, rows[j]);
        changes[j] = add_scaled(changes[j], step, context);
      }
      held_.move(slots[i], moved);
    }
#pragma unroll
    for (int j = 0; j < kGroupRows; ++j) {
      if (j < outputs) task_.output_table.add(words[j], shares[j], changes[j]);
    }
    if (task_.anchors.rows && is_last) regularise(slots, contexts);
  }

  // L2-SP, once for each pair. Streams that hold one row all regularise it alike, so the host lowers
  // the caps of such rows (backends/cuda/staleness.py).
  __device__ __forceinline__ void regularise(const int (&slots)[kMaxContexts], int contexts) {
#pragma unroll
    for (int i = 0; i < kMaxContexts; ++i) {
      if (i >= contexts) break;
      const int32_t word = held_.word_in(slots[i]);
      const float strength = __ldg(task_.anchors.caps + word);
      if (strength == 0) continue;
      const float4 start = task_.anchors.read(word);
      const float4 distance = add_scaled(held_.row(slots[i]), -1, start);
      held_.move(slots[i], add_scaled(start, share_kept(rate_, strength), distance));
    }
  }

  // Lane 6i + j gets context i of the tile times output j, over this warp's columns.
  __device__ __forceinline__ void post_partial_scores(const int (&slots)[kMaxContexts],
                                                      int contexts,
                                                      const float4 (&rows)[kGroupRows]) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      if (tile * kTileContexts >= contexts) break;
      float products[kWarp] = {};
#pragma unroll
      for (int i = 0; i < kTileContexts; ++i) {
        const float4 context = held_.row(slots[tile * kTileContexts + i]);
#pragma unroll
        for (int j = 0; j < kGroupRows; ++j) products[i * kGroupRows + j] = dot(context, rows[j]);
      }
      board_.partial_scores[threadIdx.x / kWarp][tile][threadIdx.x % kWarp] =
          sum_across_lanes(products);
    }
  }

  __device__ __forceinline__ void post_steps(int contexts, int outputs, bool has_center) {
    const int lane = threadIdx.x, i = lane / kGroupRows, j = lane % kGroupRows;
    for (int tile = 0; tile * kTileContexts < contexts; ++tile) {
      float score = 0;
#pragma unroll 1
      for (unsigned warp = 0; warp < blockDim.x / kWarp; ++warp) {
        score += board_.partial_scores[warp][tile][lane];
      }
      const auto objective = negative_sampling(score, has_center && j == 0 ? 1.f : -1.f,
                                               task_.smoothing, [](float x) { return __expf(x); });
      const bool is_real = i < kTileContexts && tile * kTileContexts + i < contexts && j < outputs;
      board_.steps[tile][lane] = is_real ? rate_ * objective.negative_gradient : 0;
      loss_ += is_real ? objective.loss_linear + __logf(objective.loss_factor) : 0;
    }
  }

  const TrainTask& task_;
  Board& board_;
  HeldRows held_;
  float rate_, inverse_rate_;
  float loss_;  // of this lane's scores in the span
  int pairs_;
};

// Spans take the blocks in turn, so the streams are at work in distant parts of the corpus.
static __global__ void __launch_bounds__(kMostWarps* kWarp) train_spans(const TrainTask task) {
  __shared__ Board board;
  Stream stream(task, board);
  while (true) {
    if (threadIdx.x == 0) board.span = atomicAdd(&task.counters->next_span, 1u);
    __syncthreads();
    const unsigned span = board.span;
    __syncthreads();
    if (span >= unsigned(task.selection.count * task.spans_per_block)) return;
    stream.train_span(span);
  }
}

}  // namespace mindvec
