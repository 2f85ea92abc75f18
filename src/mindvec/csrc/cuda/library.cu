// mindvec_cuda.h, and the operator through which a MindSpore graph calls it.
#include <cstring>
#include <mutex>

#include "common/status.h"
#include "cuda/model.cuh"

using namespace mindvec;

namespace {

// Not one for each thread, because MindSpore runs a step on a thread of its own.
std::mutex error_mutex;
std::string last_error;

template <typename Work>
int run_on_gpu(Work work) {
  Status failure = kOk;
  const Status other = run_for_status([&] {
    try {
      work();
    } catch (const CudaFailure& error) {
      failure = error.code == cudaErrorMemoryAllocation ? kOutOfResources : kCudaFailure;
      const std::lock_guard<std::mutex> lock(error_mutex);
      last_error = error.what();
    }
  });
  return failure ? failure : other;
}

template <typename Work>
int run_on_gpu(GpuModel* gpu, Work work) {
  return run_on_gpu([&] {
    MINDVEC_CHECK(cudaSetDevice(gpu->device()));
    work();
  });
}

bool fits_columns(int64_t columns) {
  return columns > 0 && columns <= kMaxGpuColumns && columns % kRowMultiple == 0;
}

// The order of backends/cuda/backend.py.
enum Operand { kSettings, kTokens, kIndices, kEpoch, kRates, kTally, kOperands };

struct Settings {
  GpuModel* gpu;
  int64_t halo;
};

}  // namespace

const char* mindvec_cuda_error() {
  thread_local std::string copy;
  const std::lock_guard<std::mutex> lock(error_mutex);
  return (copy = last_error).c_str();
}

int mindvec_cuda_toolkit() { return CUDART_VERSION; }

int mindvec_cuda_count(int64_t* gpus) {
  return run_on_gpu([&] {
    int count = 0;
    MINDVEC_CHECK(cudaGetDeviceCount(&count));
    *gpus = count;
  });
}

int mindvec_cuda_facts(int64_t device, int64_t columns, GpuFacts* facts) {
  if (!fits_columns(columns)) return kBadArgument;
  return run_on_gpu([&] {
    const TrainKernel kernel = kernel_for(columns, false);  // CBOW's needs no more registers
    use_gpu(device, kernel);
    cudaDeviceProp properties;
    MINDVEC_CHECK(cudaGetDeviceProperties(&properties, device));
    size_t free_bytes, all_bytes;
    MINDVEC_CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
    int per_processor;
    MINDVEC_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &per_processor, kernel.function, kernel.threads, kernel.shared_bytes));
    facts->free_bytes = free_bytes;
    facts->most_streams = per_processor * properties.multiProcessorCount;
    std::memcpy(facts->name, properties.name, sizeof facts->name);
  });
}

int64_t mindvec_cuda_bytes(const Sampling* sampling, const Shape* shape) {
  return GpuModel::bytes_for(*sampling, *shape);
}

int mindvec_cuda_open(int64_t device, const Sampling* sampling, const RateCaps* caps,
                      const Shape* shape, const Subwords* subwords, GpuModel** gpu) {
  if (!fits_columns(shape->columns) || shape->halo < 0 || shape->block_length <= 2 * shape->halo ||
      (shape->subwords > 0) != bool(subwords->starts) || caps->streams < 1 ||
      sampling->noise_parts != 1 || !is_valid(*sampling) || sampling->negatives < 1 ||
      sampling->negatives > kMaxNegatives) {
    return kBadArgument;
  }
  return run_on_gpu([&] {
    use_gpu(device, kernel_for(shape->columns, shape->is_cbow));
    *gpu = new GpuModel(device, *sampling, *caps, *shape, *subwords);
  });
}

int mindvec_cuda_close(GpuModel* gpu) {
  return run_on_gpu(gpu, [&] { delete gpu; });
}

int mindvec_cuda_write(GpuModel* gpu, const Rows* rows) {
  return run_on_gpu(gpu, [&] { gpu->write(*rows); });
}

int mindvec_cuda_read(GpuModel* gpu, const Rows* rows) {
  return run_on_gpu(gpu, [&] { gpu->read(*rows); });
}

int mindvec_cuda_set_objective(GpuModel* gpu, float smoothing, const Anchors* anchors) {
  return run_on_gpu(gpu, [&] { gpu->set_objective(smoothing, *anchors); });
}

int mindvec_cuda_store(GpuModel* gpu, const Blocks* blocks) {
  return run_on_gpu(gpu, [&] { gpu->store(*blocks); });
}

int mindvec_cuda_train(GpuModel* gpu, const Blocks* blocks, int64_t epoch, const Rates* rates,
                       Tally* tally) {
  *tally = {};
  return run_on_gpu(gpu, [&] { *tally = gpu->train(*blocks, epoch, *rates); });
}

int mindvec_cuda_step_status(GpuModel* gpu) { return gpu->step_status; }

// The calling convention of MindSpore's "aot" operators. The indices are padded with -1.
MINDVEC_API int mindvec_fused_step(int count, void** operands, int*, int64_t** shapes, const char**,
                                   void*, void*) {
  if (count != kOperands) return kBadArgument;
  const Settings& settings = *static_cast<const Settings*>(operands[kSettings]);
  const int32_t* indices = static_cast<const int32_t*>(operands[kIndices]);
  const Blocks blocks{static_cast<const int32_t*>(operands[kTokens]), indices,
                      std::find(indices, indices + shapes[kIndices][0], -1) - indices,
                      shapes[kTokens][1], settings.halo};
  const Rates rates{static_cast<const float*>(operands[kRates]), shapes[kRates][0]};
  const int status =
      mindvec_cuda_train(settings.gpu, &blocks, *static_cast<const int32_t*>(operands[kEpoch]),
                         &rates, static_cast<Tally*>(operands[kTally]));
  if (settings.gpu->step_status == kOk) settings.gpu->step_status = status;
  return kOk;
}
