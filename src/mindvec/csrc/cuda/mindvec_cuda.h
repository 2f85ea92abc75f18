// The C interface of the CUDA library. It takes the CPU kernel's structures, all in host memory,
// and keeps copies on the GPU. No CUDA type crosses it.
#pragma once

#include "common/mindvec.h"

namespace mindvec {

// A thread has four columns, and 256 threads' registers fill a multiprocessor.
constexpr int kMaxGpuColumns = 1024;

struct GpuFacts {
  int64_t free_bytes;
  int64_t most_streams;  // that the GPU runs at once, at the given columns
  char name[256];
};

// How many streams train at once, and the highest rate of each row. See backends/cuda/staleness.py.
struct RateCaps {
  const float* input_caps;   // [vocab_size + subwords]
  const float* output_caps;  // [vocab_size]
  int64_t streams;
};

struct Shape {
  int64_t columns;
  int64_t block_length;
  int64_t halo;
  int64_t resident_blocks;  // all of the corpus's, or 0 if every step brings its tokens
  int64_t subwords;         // their rows follow the words' in the input table
  int64_t is_cbow;
};

// Rows of one table, in host memory.
struct Rows {
  float* values;      // [count, columns]
  int64_t is_output;  // whether the table is the output table
  int64_t first, count, columns;
};

class GpuModel;

}  // namespace mindvec

// What the last kCudaFailure or kOutOfResources was. The text lasts until this thread asks again.
MINDVEC_API const char* mindvec_cuda_error();

// The version of CUDA that built the library, such as 12040 for 12.4.
MINDVEC_API int mindvec_cuda_toolkit();

MINDVEC_API int mindvec_cuda_count(int64_t* gpus);

MINDVEC_API int mindvec_cuda_facts(int64_t device, int64_t columns, mindvec::GpuFacts* facts);

// The device memory that mindvec_cuda_open takes, besides its copy of `subwords`.
MINDVEC_API int64_t mindvec_cuda_bytes(const mindvec::Sampling* sampling,
                                       const mindvec::Shape* shape);

// Of `subwords`, the table is not read.
MINDVEC_API int mindvec_cuda_open(int64_t device, const mindvec::Sampling* sampling,
                                  const mindvec::RateCaps* caps, const mindvec::Shape* shape,
                                  const mindvec::Subwords* subwords, mindvec::GpuModel** gpu);

MINDVEC_API int mindvec_cuda_close(mindvec::GpuModel* gpu);

// Copy rows to the GPU, and from it.
MINDVEC_API int mindvec_cuda_write(mindvec::GpuModel* gpu, const mindvec::Rows* rows);
MINDVEC_API int mindvec_cuda_read(mindvec::GpuModel* gpu, const mindvec::Rows* rows);

// Label smoothing and L2-SP, which are off until then. The anchors take a further table's memory.
MINDVEC_API int mindvec_cuda_set_objective(mindvec::GpuModel* gpu, float smoothing,
                                           const mindvec::Anchors* anchors);

// Makes blocks resident. Another thread may be training on other blocks meanwhile.
MINDVEC_API int mindvec_cuda_store(mindvec::GpuModel* gpu, const mindvec::Blocks* blocks);

// mindvec_train on the GPU's tables. Of resident blocks only `indices` and `count` are read.
MINDVEC_API int mindvec_cuda_train(mindvec::GpuModel* gpu, const mindvec::Blocks* blocks,
                                   int64_t epoch, const mindvec::Rates* rates,
                                   mindvec::Tally* tally);

// The first failure of mindvec_fused_step, whose own status MindSpore would turn into a traceback.
MINDVEC_API int mindvec_cuda_step_status(mindvec::GpuModel* gpu);
