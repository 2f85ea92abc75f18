// Rows as a stream sees them. A thread owns the same four columns of every row, and never needs
// another's.
#pragma once

#include <cuda_runtime.h>

#include "cuda/selection.cuh"

namespace mindvec {

MINDVEC_INLINE float dot(float4 a, float4 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

// sum + scale * values
MINDVEC_INLINE float4 add_scaled(float4 sum, float scale, float4 values) {
  return {sum.x + scale * values.x, sum.y + scale * values.y, sum.z + scale * values.z,
          sum.w + scale * values.w};
}

// Reads come from the L2 cache, since a multiprocessor's L1 would never show what the others add.
// Changes are atomic, so that none is lost however many streams hold the row.
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010

// Thread t owns columns 4t to 4t + 3, so a warp moves 512 bytes at once.
MINDVEC_INLINE float4 read_own(const float* row, int) {
  return __ldcg(reinterpret_cast<const float4*>(row) + threadIdx.x);
}

MINDVEC_INLINE void add_to_own(float* row, int, float4 change) {
  atomicAdd(reinterpret_cast<float4*>(row) + threadIdx.x, change);
}

#else

// Atomics are one float wide here, so neighbouring threads own neighbouring columns. With the other
// layout each of the four would touch the whole row.
MINDVEC_INLINE float4 read_own(const float* row, int quads) {
  const float* own = row + threadIdx.x;
  return {__ldcg(own), __ldcg(own + quads), __ldcg(own + 2 * quads), __ldcg(own + 3 * quads)};
}

MINDVEC_INLINE void add_to_own(float* row, int quads, float4 change) {
  float* own = row + threadIdx.x;
  atomicAdd(own, change.x);
  atomicAdd(own + quads, change.y);
  atomicAdd(own + 2 * quads, change.z);
  atomicAdd(own + 3 * quads, change.w);
}

#endif

struct GpuTable {
  float* rows;        // [vocab_size, 4 * quads]
  const float* caps;  // [vocab_size]: each row's highest rate
  int quads;          // threads past this many carry zeros

  __device__ float4 read(int32_t word) const {
    return int(threadIdx.x) < quads ? read_own(row(word), quads) : float4{};
  }

  // The share of a change at the given rate that the row takes.
  __device__ float share(int32_t word, float inverse_rate) const {
    return fminf(1, __ldg(caps + word) * inverse_rate);
  }

  __device__ void add(int32_t word, float share, float4 change) const {
    if (int(threadIdx.x) < quads) add_to_own(row(word), quads, add_scaled({}, share, change));
  }

  __device__ float* row(int32_t word) const { return rows + int64_t(word) * 4 * quads; }
};

// At 1,024 columns this many rows fit the 64 KiB of shared memory of the smallest GPU supported.
constexpr int kHeldRows = 15;

extern __shared__ float4 held_rows[];  // [kHeldRows, threads]

// The input rows of a stretch of kept tokens. They stay in shared memory while windows move along
// it, about seven at the default size, and only then go back to the table as changes.
//
// Lane i of every warp knows token i of the stretch. Copies of a word share the first one's slot.
class HeldRows {
 public:
  __device__ bool covers(int low, int high) const { return first_ <= low && high < end_; }

  __device__ __forceinline__ void hold(const GpuTable& table, const Kept* kept, int first, int end,
                                       float inverse_rate) {
    const int lane = threadIdx.x % kWarp;
    first_ = first;
    end_ = min(end, first + kHeldRows);
    word_ = first + lane < end_ ? kept[first + lane].word : kNoWord;
    slot_ = __ffs(__match_any_sync(kAllLanes, word_)) - 1;
    const int32_t own_word = slot_ == lane ? word_ : kNoWord;
    share_ = own_word == kNoWord ? 0 : table.share(own_word, inverse_rate);
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) {  // all reads are in flight before the first use
      const int32_t word = __shfl_sync(kAllLanes, own_word, slot);
      as_read_[slot] = word == kNoWord ? float4{} : table.read(word);
    }
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) row(slot) = as_read_[slot];
  }

  __device__ __forceinline__ void release(const GpuTable& table) {
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) {
      if (!(moved_ >> slot & 1)) continue;
      table.add(__shfl_sync(kAllLanes, word_, slot), __shfl_sync(kAllLanes, share_, slot),
                add_scaled(row(slot), -1, as_read_[slot]));
    }
    moved_ = first_ = end_ = 0;
  }

  // Every lane of the warp must ask, each for a place of its own.
  __device__ int slot_at(int place) const { return __shfl_sync(kAllLanes, slot_, place - first_); }

  __device__ int32_t word_in(int slot) const { return __shfl_sync(kAllLanes, word_, slot); }

  __device__ float4& row(int slot) const { return held_rows[slot * blockDim.x + threadIdx.x]; }

  __device__ void move(int slot, float4 to) {
    row(slot) = to;
    moved_ |= 1u << slot;
  }

 private:
  int first_ = 0, end_ = 0;
  int32_t word_;
  int slot_;
  float share_;
  unsigned moved_ = 0;
  float4 as_read_[kHeldRows];  // in registers, so every loop over it must unroll
};

}  // namespace mindvec
