// mindvec_cuda.h, and the operator through which a MindSpore graph calls it.
#include <cstring>
#include <mutex>

#include "../status.h"
#include "card.cuh"

using namespace mindvec;

namespace {

// Not one for each thread, because MindSpore runs a step on a thread of its own.
std::mutex error_mutex;
std::string last_error;

template <typename Work>
int run_on_card(Work work) {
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
int run_on_card(Card* card, Work work) {
  return run_on_card([&] {
    MINDVEC_CHECK(cudaSetDevice(card->device()));
    work();
  });
}

bool fits_columns(int64_t columns) {
  return columns > 0 && columns <= kMaxCardColumns && columns % kRowMultiple == 0;
}

// The order of training/fused_cuda.py.
enum Operand { kSettings, kTokens, kIndices, kEpoch, kRates, kTally, kOperands };

struct Settings {
  Card* card;
  int64_t halo;
};

}  // namespace

const char* mindvec_cuda_error() {
  thread_local std::string copy;
  const std::lock_guard<std::mutex> lock(error_mutex);
  return (copy = last_error).c_str();
}

int mindvec_cuda_count(int64_t* cards) {
  return run_on_card([&] {
    int count = 0;
    MINDVEC_CHECK(cudaGetDeviceCount(&count));
    *cards = count;
  });
}

int mindvec_cuda_facts(int64_t device, int64_t columns, CardFacts* facts) {
  if (!fits_columns(columns)) return kBadArgument;
  return run_on_card([&] {
    use_card(device);
    cudaDeviceProp properties;
    MINDVEC_CHECK(cudaGetDeviceProperties(&properties, device));
    size_t free_bytes, all_bytes;
    MINDVEC_CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
    const StreamShape stream(columns);
    int a_processor;
    MINDVEC_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &a_processor, train_spans, stream.threads, stream.shared_bytes));
    facts->free_bytes = free_bytes;
    facts->most_streams = a_processor * properties.multiProcessorCount;
    std::memcpy(facts->name, properties.name, sizeof facts->name);
  });
}

int64_t mindvec_cuda_bytes(const Sampling* sampling, const Shape* shape) {
  return Card::bytes_for(*sampling, *shape);
}

int mindvec_cuda_open(int64_t device, const Sampling* sampling, const Pace* pace,
                      const Shape* shape, Card** card) {
  if (!fits_columns(shape->columns) || shape->halo < 0 || shape->block_length <= 2 * shape->halo ||
      pace->streams < 1 || sampling->noise_parts != 1 || !is_valid(*sampling) ||
      sampling->negatives < 1 || sampling->negatives > kMaxNegatives) {
    return kBadArgument;
  }
  return run_on_card([&] {
    use_card(device);
    *card = new Card(device, *sampling, *pace, *shape);
  });
}

int mindvec_cuda_close(Card* card) {
  return run_on_card(card, [&] { delete card; });
}

int mindvec_cuda_upload(Card* card, const Tables* tables, int64_t rows) {
  return run_on_card(card, [&] { card->upload(*tables, rows); });
}

int mindvec_cuda_download(Card* card, const Tables* tables, int64_t rows) {
  return run_on_card(card, [&] { card->download(*tables, rows); });
}

int mindvec_cuda_set_objective(Card* card, float smoothing, const Anchors* anchors) {
  return run_on_card(card, [&] { card->set_objective(smoothing, *anchors); });
}

int mindvec_cuda_store(Card* card, const Blocks* blocks) {
  return run_on_card(card, [&] { card->store(*blocks); });
}

int mindvec_cuda_train(Card* card, const Blocks* blocks, int64_t epoch, const Rates* rates,
                       Tally* tally) {
  *tally = {};
  return run_on_card(card, [&] { *tally = card->train(*blocks, epoch, *rates); });
}

int mindvec_cuda_step_status(Card* card) { return card->step_status; }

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
      mindvec_cuda_train(settings.card, &blocks, *static_cast<const int32_t*>(operands[kEpoch]),
                         &rates, static_cast<Tally*>(operands[kTally]));
  if (settings.card->step_status == kOk) settings.card->step_status = status;
  return kOk;
}
