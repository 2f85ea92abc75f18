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

// The words' rows, and then the subwords'. A word's input is the mean of its own row and its
// subwords' rows, and each of them takes the input's whole change, as in fastText.
struct InputTable : GpuTable {
  const int32_t *starts, *subwords;  // as in Subwords; null if the model has none
  int32_t words;

  __device__ int row_count(int32_t word) const {
    return starts ? 1 + __ldg(starts + word + 1) - __ldg(starts + word) : 1;
  }

  __device__ float4 read_mean(int32_t word) const {
    const int first = __ldg(starts + word), end = __ldg(starts + word + 1);
    float4 sum = read(word);
#pragma unroll 4
    for (int k = first; k < end; ++k) sum = add_scaled(sum, 1, read(words + __ldg(subwords + k)));
    return add_scaled({}, 1.f / (1 + end - first), sum);
  }

  __device__ void add_to_all(int32_t word, float inverse_rate, float4 change) const {
    add(word, share(word, inverse_rate), change);
#pragma unroll 4
    for (int k = __ldg(starts + word), end = __ldg(starts + word + 1); k < end; ++k) {
      const int32_t subword = words + __ldg(subwords + k);
      add(subword, share(subword, inverse_rate), change);
    }
  }
};

// At 1,024 columns this many rows fit the 64 KiB of shared memory of the smallest GPU supported.
constexpr int kHeldRows = 15;

extern __shared__ float4 held_rows[];  // [kHeldRows, threads]

// The input rows of a stretch of kept tokens. They stay in shared memory while windows move along
// it, about seven at the default size, and only then go back to the table as changes.
//
// Lane i of every warp knows token i of the stretch. Copies of a word share the first one's slot.
// With subwords a slot holds a word's mean, so words that share a subword see each other's changes
// only in the next stretch.
template <int kWarps>
class HeldRows {
 public:
  __device__ bool covers(int low, int high) const { return first_ <= low && high < end_; }

  __device__ __forceinline__ void hold(const InputTable& table, const Kept* kept, int first,
                                       int end, float inverse_rate) {
    const int lane = threadIdx.x % kWarp;
    first_ = first;
    end_ = min(end, first + kHeldRows);
    word_ = first + lane < end_ ? kept[first + lane].word : kNoWord;
    slot_ = __ffs(__match_any_sync(kAllLanes, word_)) - 1;
    const int32_t own_word = slot_ == lane ? word_ : kNoWord;
    share_ = own_word == kNoWord ? 0 : table.share(own_word, inverse_rate);
    row_count_ = own_word == kNoWord ? 0 : table.row_count(own_word);
    if (table.starts) return hold_means(table, own_word);
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) {  // all reads are in flight before the first use
      const int32_t word = __shfl_sync(kAllLanes, own_word, slot);
      as_read_[slot] = word == kNoWord ? float4{} : table.read(word);
    }
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) row(slot) = as_read_[slot];
  }

  __device__ __forceinline__ void release(const InputTable& table, float inverse_rate) {
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) {
      if (!(moved_ >> slot & 1)) continue;
      const float4 change = add_scaled(row(slot), -1, as_read_[slot]);
      if (table.starts) {
        row(slot) = change;
      } else {
        table.add(word_in(slot), __shfl_sync(kAllLanes, share_, slot), change);
      }
    }
    for (; table.starts && moved_; moved_ &= moved_ - 1) {
      const int slot = __ffs(moved_) - 1;
      table.add_to_all(word_in(slot), inverse_rate, row(slot));
    }
    moved_ = first_ = end_ = 0;
  }

  // Every lane of the warp must ask, each for a place of its own.
  __device__ int slot_at(int place) const { return __shfl_sync(kAllLanes, slot_, place - first_); }

  __device__ int32_t word_in(int slot) const { return __shfl_sync(kAllLanes, word_, slot); }

  __device__ int rows_in(int slot) const { return __shfl_sync(kAllLanes, row_count_, slot); }

  __device__ float4& row(int slot) const { return held_rows[slot * kWarps * kWarp + threadIdx.x]; }

  __device__ void move(int slot, float4 to) {
    row(slot) = to;
    moved_ |= 1u << slot;
  }

 private:
  __device__ __forceinline__ void hold_means(const InputTable& table, int32_t own_word) {
#pragma unroll 1
    for (int slot = 0; slot < kHeldRows; ++slot) {
      const int32_t word = __shfl_sync(kAllLanes, own_word, slot);
      row(slot) = word == kNoWord ? float4{} : table.read_mean(word);
    }
#pragma unroll
    for (int slot = 0; slot < kHeldRows; ++slot) as_read_[slot] = row(slot);
  }

  int first_ = 0, end_ = 0;
  int32_t word_;
  int slot_, row_count_;
  float share_;
  unsigned moved_ = 0;
  float4 as_read_[kHeldRows];  // in registers, so every loop over it must unroll
};

}  // namespace mindvec
