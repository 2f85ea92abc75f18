// The runtime's side of the stand-in. Device memory starts as NaN, ends at a guard page, and is
// closed to the host. Streams run only when something waits for them, and a missing event shows,
// because by turns the others run as early and as late as they may.
//
// STAND_IN_GPUS and STAND_IN_FREE_BYTES describe the machine. STAND_IN_FAULT is "atomics" for a
// GPU that computes wrongly, "launch" for one that fails, or "age" for one that is too old.
// STAND_IN_LOCKS names a folder, through which each GPU admits only one process.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cuda_runtime.h"

struct CUstream_st {
  std::deque<std::function<bool()>> work;  // each returns false while it must wait
};

struct CUevent_st {
  std::shared_ptr<bool> has_happened = std::make_shared<bool>(true);
};

bool stand_in::loses_atomics;

namespace {

struct Allocation {
  size_t bytes;
  char* pages;
  size_t page_bytes;  // without the guard
};

std::recursive_mutex mutex;
std::map<const char*, Allocation> allocations;
std::set<CUstream_st*> streams;
std::map<const void*, size_t> allowed_shared_bytes;  // by kernel
bool others_go_first;

#define LOCK const std::lock_guard<std::recursive_mutex> lock(mutex)

size_t number_from(const char* name, size_t otherwise) {
  return getenv(name) ? atoll(getenv(name)) : otherwise;
}

bool has_fault(const std::string& name) {
  return getenv("STAND_IN_FAULT") && name == getenv("STAND_IN_FAULT");
}

// As in exclusive-process mode, a process keeps its GPU until it ends.
bool is_another_process_on(int device) {
  static std::map<int, int> lock_files;
  LOCK;
  if (!getenv("STAND_IN_LOCKS")) return false;
  const std::string path = getenv("STAND_IN_LOCKS") + ("/gpu_" + std::to_string(device));
  if (!lock_files.count(device)) lock_files[device] = open(path.c_str(), O_CREAT | O_CLOEXEC, 0600);
  return flock(lock_files[device], LOCK_EX | LOCK_NB) != 0;
}

bool is_on_gpu(const void* address, size_t bytes) {
  const char* const start = static_cast<const char*>(address);
  auto found = allocations.upper_bound(start);
  return found != allocations.begin() &&
         (--found, start + bytes <= found->first + found->second.bytes);
}

void protect(int access) {
  for (const auto& [_, memory] : allocations) mprotect(memory.pages, memory.page_bytes, access);
}

bool step(CUstream_st* stream) {
  if (stream->work.empty() || !stream->work.front()()) return false;
  stream->work.pop_front();
  return true;
}

bool step_another(CUstream_st* own) {
  return std::any_of(streams.begin(), streams.end(), [&](auto* s) { return s != own && step(s); });
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  LOCK;
  stream->work.push_back([=] { return work(), true; });
  return cudaSuccess;
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) {
  const char* names[] = {"cudaSuccess",
                         "cudaErrorInvalidValue",
                         "cudaErrorMemoryAllocation",
                         "cudaErrorNoDevice",
                         "cudaErrorLaunchFailure",
                         "cudaErrorNoKernelImageForDevice",
                         "cudaErrorDevicesUnavailable"};
  return names[error];
}

const char* cudaGetErrorString(cudaError_t) { return "says the stand-in"; }

cudaError_t cudaGetDeviceCount(int* count) {
  return (*count = number_from("STAND_IN_GPUS", 1)) ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int device) {
  if (is_another_process_on(device)) return cudaErrorDevicesUnavailable;
  return size_t(device) < number_from("STAND_IN_GPUS", 1) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"CPU stand-in", 2};
  return cudaSetDevice(device);
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* all_bytes) {
  *free_bytes = *all_bytes = number_from("STAND_IN_FREE_BYTES", size_t(1) << 36);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  LOCK;
  if (bytes > number_from("STAND_IN_FREE_BYTES", size_t(1) << 36)) return cudaErrorMemoryAllocation;
  const size_t page = getpagesize(), page_bytes = (bytes + page - 1) / page * page;
  char* const pages = static_cast<char*>(mmap(nullptr, page_bytes + page, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
  memset(pages, 0xff, std::min<size_t>(page_bytes, 1 << 20));
  mprotect(pages, page_bytes + page, PROT_NONE);
  char* const start = pages + (page_bytes - bytes) / 16 * 16;
  allocations[start] = {bytes, pages, page_bytes};
  *memory = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  LOCK;
  for (CUstream_st* stream : streams) cudaStreamSynchronize(stream);
  const Allocation freed = allocations.at(static_cast<char*>(memory));
  allocations.erase(static_cast<char*>(memory));
  munmap(freed.pages, freed.page_bytes + getpagesize());
  return cudaSuccess;
}

// As with pageable memory: the host's side is read or written before the call returns.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  LOCK;
  const bool is_upload = kind == cudaMemcpyHostToDevice;
  if (!is_on_gpu(is_upload ? to : from, bytes) || is_on_gpu(is_upload ? from : to, 1)) {
    return cudaErrorInvalidValue;
  }
  if (is_upload) {
    const std::string staged(static_cast<const char*>(from), bytes);
    return enqueue(stream, [=] { memcpy(to, staged.data(), bytes); });
  }
  enqueue(stream, [=] { memcpy(to, from, bytes); });
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int) {
  LOCK;
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  LOCK;
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  LOCK;
  if (stream->work.empty()) return cudaSuccess;
  others_go_first = !others_go_first;
  protect(PROT_READ | PROT_WRITE);
  while (!stream->work.empty()) {
    if (!(others_go_first ? step_another(stream) || step(stream)
                          : step(stream) || step_another(stream))) {
      stand_in::fail("streams wait for each other");
    }
  }
  protect(PROT_NONE);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, int) {
  LOCK;
  stream->work.push_back([has_happened = event->has_happened] { return *has_happened; });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto has_happened = event->has_happened = std::make_shared<bool>(false);
  return enqueue(stream, [=] { *has_happened = true; });
}

cudaError_t stand_in::allow_shared_bytes(const void* function, size_t bytes) {
  LOCK;
  if (has_fault("age")) return cudaErrorNoKernelImageForDevice;
  if (bytes > 64 << 10) return cudaErrorInvalidValue;
  allowed_shared_bytes[function] = bytes;
  return cudaSuccess;
}

cudaError_t stand_in::launch(const void* function, unsigned blocks, unsigned threads,
                             size_t shared_bytes, cudaStream_t stream,
                             std::function<void()> kernel) {
  LOCK;
  if (!blocks || !threads || threads % 32 || threads > 1024 ||
      shared_bytes > allowed_shared_bytes.emplace(function, 48 << 10).first->second) {
    return cudaErrorInvalidValue;
  }
  if (has_fault("launch")) return cudaErrorLaunchFailure;
  loses_atomics = has_fault("atomics");
  return enqueue(stream, [=] { run_grid(blocks, threads, shared_bytes, kernel); });
}
