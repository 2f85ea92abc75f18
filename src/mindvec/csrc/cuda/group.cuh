// The update of some inputs against one group of output rows, by all threads of a stream.
#pragma once

#include "common/objective.h"
#include "cuda/rows.cuh"

namespace mindvec {

// A tile of scores has one for each lane, bar two.
constexpr int kTileContexts = kWarp / kGroupRows;
constexpr int kTiles = kMaxContexts / kTileContexts;

// What a stream's warps tell each other. Warp 0 does the work that is not split by columns.
template <int kWarps>
struct Board {
  int32_t outputs[1 + kMaxNegatives];  // the center, then the negatives that differ from it
  int slots[kMaxContexts];             // the contexts' held rows
  int output_count, together;
  unsigned span;
  float partial_scores[kWarps][kTiles][kWarp];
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

// Skip-gram's inputs: a window's contexts. The places past `count` repeat the last context.
template <int kWarps>
struct ContextRows {
  static constexpr int kMost = kMaxContexts;

  __device__ __forceinline__ ContextRows(HeldRows<kWarps>& held, const int* posted, int count)
      : held(held), count(count) {
#pragma unroll
    for (int i = 0; i < kMost; ++i) slots[i] = posted[min(i, count - 1)];
  }
  __device__ __forceinline__ float4 row(int i) const { return held.row(slots[i]); }
  __device__ __forceinline__ void move(int i, float4 to) { held.move(slots[i], to); }

  HeldRows<kWarps>& held;
  const int count;
  int slots[kMost];
};

// CBOW's input: the mean of a window's contexts.
struct MeanRow {
  static constexpr int kMost = 1, count = 1;

  __device__ float4 row(int) const { return value; }
  __device__ void move(int, float4 to) { value = to; }

  float4 value;
};

template <int kWarps>
class GroupTrainer {
 public:
  __device__ GroupTrainer(const GpuTable& output_table, float smoothing, Board<kWarps>& board)
      : output_table_(output_table), smoothing_(smoothing), board_(board) {}

  // Trains the inputs against all the outputs on the board, one group after another.
  template <typename Inputs>
  __device__ __forceinline__ void train(Inputs& inputs, int outputs) {
    for (int first = 0; first < outputs; first += kGroupRows) {
      train_group(inputs, first, min(outputs - first, kGroupRows));
    }
  }

  float rate, inverse_rate;
  float loss;  // of this lane's scores

 private:
  // The outputs are read off the board before the first barrier, so warp 0 may post the next sample
  // as soon as it is through the second.
  template <typename Inputs>
  __device__ __forceinline__ void train_group(Inputs& inputs, int first_output, int outputs) {
    int32_t words[kGroupRows];
    float4 rows[kGroupRows];
    float shares[kGroupRows];
#pragma unroll
    for (int j = 0; j < kGroupRows; ++j) {  // a spare place repeats a row, and gets steps of zero
      words[j] = board_.outputs[first_output + min(j, outputs - 1)];
      rows[j] = output_table_.read(words[j]);
      shares[j] = output_table_.share(words[j], inverse_rate);
    }

    post_partial_scores(inputs, rows);
    __syncthreads();
    if (threadIdx.x < kWarp) post_steps(inputs.count, outputs, first_output == 0);
    __syncthreads();

    float4 changes[kGroupRows] = {};
#pragma unroll
    for (int i = 0; i < Inputs::kMost; ++i) {
      if (i >= inputs.count) break;
      const float* steps = &board_.steps[i / kTileContexts][i % kTileContexts * kGroupRows];
      const float4 input = inputs.row(i);
      float4 moved = input;
#pragma unroll
      for (int j = 0; j < kGroupRows; ++j) {
        const float step = steps[j];
        moved = add_scaled(moved, step, rows[j]);
        changes[j] = add_scaled(changes[j], step, input);
      }
      inputs.move(i, moved);
    }
#pragma unroll
    for (int j = 0; j < kGroupRows; ++j) {
      if (j < outputs) output_table_.add(words[j], shares[j], changes[j]);
    }
  }

  // Lane 6i + j gets input i of the tile times output j, over this warp's columns.
  template <typename Inputs>
  __device__ __forceinline__ void post_partial_scores(const Inputs& inputs,
                                                      const float4 (&rows)[kGroupRows]) {
#pragma unroll
    for (int first = 0; first < Inputs::kMost; first += kTileContexts) {
      if (first >= inputs.count) break;
      float products[kWarp] = {};
#pragma unroll
      for (int i = 0; i < kTileContexts && i < Inputs::kMost; ++i) {
        const float4 input = inputs.row(first + i);
#pragma unroll
        for (int j = 0; j < kGroupRows; ++j) products[i * kGroupRows + j] = dot(input, rows[j]);
      }
      board_.partial_scores[threadIdx.x / kWarp][first / kTileContexts][threadIdx.x % kWarp] =
          sum_across_lanes(products);
    }
  }

  __device__ __forceinline__ void post_steps(int inputs, int outputs, bool has_center) {
    const int lane = threadIdx.x, i = lane / kGroupRows, j = lane % kGroupRows;
    for (int tile = 0; tile * kTileContexts < inputs; ++tile) {
      float score = 0;
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) score += board_.partial_scores[warp][tile][lane];
      const auto objective = negative_sampling(score, has_center && j == 0 ? 1.f : -1.f, smoothing_,
                                               [](float x) { return __expf(x); });
      const bool is_real = i < kTileContexts && tile * kTileContexts + i < inputs && j < outputs;
      board_.steps[tile][lane] = is_real ? rate * objective.negative_gradient : 0;
      loss += is_real ? objective.loss_linear + __logf(objective.loss_factor) : 0;
    }
  }

  const GpuTable& output_table_;
  const float smoothing_;
  Board<kWarps>& board_;
};

}  // namespace mindvec
