// A stand-in for as much of CUDA as the kernel uses, so that its real source runs on the CPU.
// threads.cc runs blocks, barriers and shuffles; host.cc has memory, streams and events.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <algorithm>
#include <functional>

#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local  // a block is a thread of the system, and its threads are fibers

struct alignas(16) float4 {
  float x, y, z, w;
};

struct dim3 {
  dim3(unsigned x = 0) : x(x) {}
  unsigned x;
};

extern dim3 threadIdx, blockIdx, blockDim;  // one fiber runs at a time

namespace stand_in {

// Waits for the whole warp, and returns every lane's value. All must call from the same line.
const uint32_t* exchange(unsigned mask, uint32_t value, int line);
void wait_for_block(int line);
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, std::function<void()> kernel);
[[noreturn]] void fail(const char* why);

extern bool loses_atomics;

template <typename T>
T from_lane(unsigned mask, T value, unsigned lane, int line) {
  static_assert(sizeof(T) == 4);
  uint32_t bits;
  memcpy(&bits, &value, 4);
  memcpy(&value, exchange(mask, bits, line) + lane % 32, 4);
  return value;
}

}  // namespace stand_in

#define __syncthreads() stand_in::wait_for_block(__LINE__)
#define __shfl_sync(mask, value, lane) stand_in::from_lane(mask, value, lane, __LINE__)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, threadIdx.x ^ (bits))
#define __shfl_up_sync(mask, value, by) \
  __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 < (by) ? 0 : (by)))

inline unsigned lanes_with(const uint32_t* values, uint32_t wanted) {
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; ++lane) lanes |= unsigned(values[lane] == wanted) << lane;
  return lanes;
}

#define __ballot_sync(mask, yes) lanes_with(stand_in::exchange(mask, bool(yes), __LINE__), 1)
#define __match_any_sync(mask, value) lanes_with(stand_in::exchange(mask, value, __LINE__), value)
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __expf expf
#define __logf logf
#define __ldg(address) (*(address))
#define __ldcg(address) (*(address))
using std::max;
using std::min;

template <typename T>
T atomicAdd(T* to, T value) {
  const T old = *to;
  if (!(std::is_same_v<T, float> && stand_in::loses_atomics && threadIdx.x == 3)) *to += value;
  return old;
}

inline void atomicAdd(float4* to, float4 values) {
  atomicAdd(&to->x, values.x), atomicAdd(&to->y, values.y);
  atomicAdd(&to->z, values.z), atomicAdd(&to->w, values.w);
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorLaunchFailure,
  cudaErrorNoKernelImageForDevice,
  cudaErrorDevicesUnavailable
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum { cudaStreamNonBlocking, cudaEventDisableTiming, cudaFuncAttributeMaxDynamicSharedMemorySize };
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;

struct cudaDeviceProp {
  char name[256];
  int multiProcessorCount;
};

const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* all_bytes);
cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, int flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);

namespace stand_in {
cudaError_t allow_shared_bytes(const void* function, size_t bytes);
cudaError_t launch(const void* function, unsigned blocks, unsigned threads, size_t shared_bytes,
                   cudaStream_t stream, std::function<void()> kernel);
}  // namespace stand_in

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel kernel, int, size_t bytes) {
  return stand_in::allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes);
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int, size_t) {
  *blocks = 4;
  return cudaSuccess;
}

template <typename Task>
cudaError_t cudaLaunchKernel(void (*kernel)(Task), dim3 blocks, dim3 threads, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const Task task = *static_cast<Task*>(arguments[0]);
  return stand_in::launch(reinterpret_cast<const void*>(kernel), blocks.x, threads.x, shared_bytes,
                          stream, [=] { kernel(task); });
}
