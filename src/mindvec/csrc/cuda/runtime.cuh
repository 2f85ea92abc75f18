// The CUDA runtime, with every call checked and every resource owned.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace mindvec {

struct CudaFailure : std::runtime_error {
  CudaFailure(cudaError_t code, const char* call)
      : std::runtime_error(std::string(cudaGetErrorName(code)) + " (" + cudaGetErrorString(code) +
                           ") in " + std::string(call).substr(0, std::string(call).find('('))),
        code(code) {}
  cudaError_t code;
};

#define MINDVEC_CHECK(call)                                           \
  do {                                                                \
    const cudaError_t code = call;                                    \
    if (code != cudaSuccess) throw mindvec::CudaFailure(code, #call); \
  } while (false)

// Releasing fails only after an earlier failure, which has been reported.
struct Release {
  void operator()(void* memory) const { cudaFree(memory); }
  void operator()(cudaStream_t queue) const { cudaStreamDestroy(queue); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};

template <typename T>
using OnGpu = std::unique_ptr<T, Release>;

// What CUDA calls a stream. Here a stream is one block of threads at work on its own text.
using Queue = std::unique_ptr<CUstream_st, Release>;
using Event = std::unique_ptr<CUevent_st, Release>;

template <typename T>
OnGpu<T> allocate(int64_t count) {
  void* memory;
  MINDVEC_CHECK(cudaMalloc(&memory, count * sizeof(T)));
  return OnGpu<T>(static_cast<T*>(memory));
}

inline Queue new_queue() {
  cudaStream_t queue;
  MINDVEC_CHECK(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
  return Queue(queue);
}

inline Event new_event() {
  cudaEvent_t event;
  MINDVEC_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

template <typename T>
void send(T* to, const T* from, int64_t count, const Queue& queue) {
  MINDVEC_CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyHostToDevice, queue.get()));
}

template <typename T>
void fetch(T* to, const T* from, int64_t count, const Queue& queue) {
  MINDVEC_CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, queue.get()));
}

inline void finish(const Queue& queue) { MINDVEC_CHECK(cudaStreamSynchronize(queue.get())); }

// What is put on `later` from now on waits for what is on `earlier` now.
inline void order(const Queue& earlier, const Event& event, const Queue& later) {
  MINDVEC_CHECK(cudaEventRecord(event.get(), earlier.get()));
  MINDVEC_CHECK(cudaStreamWaitEvent(later.get(), event.get(), 0));
}

template <typename Task>
void launch(void (*kernel)(Task), int blocks, int threads, size_t shared_bytes, const Queue& queue,
            Task task) {
  void* arguments[] = {&task};
  MINDVEC_CHECK(
      cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, shared_bytes, queue.get()));
}

}  // namespace mindvec
