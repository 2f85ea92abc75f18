// One model on one GPU: its memory, and the launches of a step.
#pragma once

#include <algorithm>
#include <atomic>

#include "cuda/runtime.cuh"
#include "cuda/training.cuh"

namespace mindvec {

// A step is trained this many blocks at a time, which bounds the memory for the kept tokens.
constexpr int64_t kBlocksPerLaunch = 128;

// Short, so that streams idle little at the end of a launch.
constexpr int64_t kGpuSpanTokens = 128;

constexpr int64_t kMostKnots = 64;

// Makes the GPU this thread's, and lets the kernel have more than 48 KiB of shared memory.
inline void use_gpu(int device, const TrainKernel& kernel) {
  MINDVEC_CHECK(cudaSetDevice(device));
  MINDVEC_CHECK(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     kernel.shared_bytes));
}

class GpuModel {
 public:
  static int64_t bytes_for(const Sampling& sampling, const Shape& shape) {
    const int64_t rows = 2 * sampling.vocab_size + shape.subwords;
    return rows * (shape.columns + 1) * sizeof(float) + sampling.vocab_size * sizeof(uint32_t) +
           sampling.noise_columns * sizeof(NoiseColumn) + token_count(shape) * sizeof(int32_t) +
           kBlocksPerLaunch * shape.block_length * sizeof(Kept);
  }

  // The device must be in use.
  GpuModel(int device, const Sampling& sampling, const RateCaps& caps, const Shape& shape,
           const Subwords& subwords)
      : device_(device),
        streams_(caps.streams),
        shape_(shape),
        kernel_(kernel_for(shape.columns, shape.is_cbow)),
        sampling_(sampling) {
    const int64_t words = sampling.vocab_size;
    sampling_.keep = (keep_ = copy(sampling.keep, words)).get();
    sampling_.noise = (noise_ = copy(sampling.noise, sampling.noise_columns)).get();
    input_caps_ = copy(caps.input_caps, words + shape.subwords);
    output_caps_ = copy(caps.output_caps, words);
    if (shape.subwords) {
      subword_starts_ = copy(subwords.starts, words + 1);
      subword_rows_ = copy(subwords.rows, subwords.starts[words]);
    }
    input_table_ = allocate<float>((words + shape.subwords) * shape.columns);
    output_table_ = allocate<float>(words * shape.columns);
    tokens_ = allocate<int32_t>(token_count(shape));
    kept_ = allocate<Kept>(kBlocksPerLaunch * shape.block_length);
    finish(work_);
  }

  int device() const { return device_; }

  void write(const Rows& rows) {
    send(address_of(rows), rows.values, rows.count * rows.columns, work_);
    finish(work_);
  }

  void read(const Rows& rows) {
    fetch(rows.values, address_of(rows), rows.count * rows.columns, work_);
    finish(work_);
  }

  void set_objective(float smoothing, const Anchors& anchors) {
    const int64_t words = sampling_.vocab_size;
    require(!(anchors.strengths && shape_.subwords));
    smoothing_ = smoothing;
    start_ = anchors.strengths ? copy(anchors.start, words * shape_.columns) : OnGpu<float>();
    strengths_ = anchors.strengths ? copy(anchors.strengths, words) : OnGpu<float>();
    finish(work_);
  }

  void store(const Blocks& blocks) {
    require(shape_.resident_blocks && has_own_shape(blocks) && are_resident(blocks));
    for (int64_t row = 0; row < blocks.count; ++row) {
      send(tokens_.get() + blocks.indices[row] * blocks.length, blocks.tokens + row * blocks.length,
           blocks.length, storing_);
    }
    finish(storing_);
  }

  // While one launch trains, the tokens of the next are copied over those that it has selected.
  Tally train(const Blocks& blocks, int64_t epoch, const Rates& rates) {
    require(shape_.resident_blocks ? are_resident(blocks) : has_own_shape(blocks));
    require(rates.count >= 2 && rates.count <= kMostKnots);
    Counters counters{};
    send(counters_.get(), &counters, 1, work_);
    send(knots_.get(), rates.knots, rates.count, work_);
    for (int64_t first = 0; first < blocks.count; first += kBlocksPerLaunch) {
      const int count = std::min(kBlocksPerLaunch, blocks.count - first);
      send(indices_.get(), blocks.indices + first, count, copying_);
      if (!shape_.resident_blocks) {
        send(tokens_.get(), blocks.tokens + first * blocks.length, count * blocks.length, copying_);
      }
      order(copying_, copied_, work_);
      const Selection selection = launch_selection(count, epoch);
      order(work_, selected_, copying_);
      launch_training(selection, rates.count, float(first) / blocks.count,
                      float(count) / blocks.count);
    }
    fetch(&counters, counters_.get(), 1, work_);
    finish(work_);
    if (counters.has_bad_token) throw std::out_of_range("token id");
    return counters.tally;
  }

  std::atomic<int> step_status{kOk};

 private:
  template <typename T>
  OnGpu<T> copy(const T* values, int64_t count) {
    OnGpu<T> there = allocate<T>(count);
    send(there.get(), values, count, work_);
    return there;
  }

  Selection launch_selection(int count, int64_t epoch) {
    const Selection selection{kept_.get(), centers_.get(), count, int(shape_.block_length)};
    const Blocks blocks{tokens_.get(), indices_.get(), count, shape_.block_length, shape_.halo};
    launch(select_tokens, count, kSelectThreads, 0, work_,
           SelectTask{sampling_, blocks, shape_.resident_blocks > 0, epoch, selection,
                      counters_.get()});
    return selection;
  }

  // The launch is the part [progress, progress + share) of its step.
  void launch_training(const Selection& selection, int64_t knots, float progress, float share) {
    const auto table = [&](const OnGpu<float>& rows, const OnGpu<float>& caps) {
      return GpuTable{rows.get(), caps.get(), int(shape_.columns / 4)};
    };
    const int spans_per_block = (shape_.block_length - 2 * shape_.halo - 1) / kGpuSpanTokens + 1;
    const int spans = selection.count * spans_per_block;
    const InputTable inputs{table(input_table_, input_caps_), subword_starts_.get(),
                            subword_rows_.get(), int32_t(sampling_.vocab_size)};
    launch(kernel_.function, std::min(streams_, spans), kernel_.threads, kernel_.shared_bytes,
           work_,
           TrainTask{inputs, table(output_table_, output_caps_), sampling_, selection,
                     spans_per_block, Rates{knots_.get(), knots}, progress, share / spans,
                     counters_.get(), smoothing_, table(start_, strengths_)});
  }

  static int64_t token_count(const Shape& shape) {
    return (shape.resident_blocks ? shape.resident_blocks : kBlocksPerLaunch) * shape.block_length;
  }

  static void require(bool holds) {
    if (!holds) throw std::invalid_argument("shape");
  }

  bool has_own_shape(const Blocks& blocks) const {
    return blocks.length == shape_.block_length && blocks.halo == shape_.halo;
  }

  bool are_resident(const Blocks& blocks) const {
    return std::all_of(blocks.indices, blocks.indices + blocks.count,
                       [&](int32_t index) { return 0 <= index && index < shape_.resident_blocks; });
  }

  float* address_of(const Rows& rows) const {
    require(rows.columns == shape_.columns && 0 <= rows.first && 0 <= rows.count &&
            rows.first + rows.count <=
                sampling_.vocab_size + (rows.is_output ? 0 : shape_.subwords));
    return (rows.is_output ? output_table_ : input_table_).get() + rows.first * rows.columns;
  }

  const int device_, streams_;
  const Shape shape_;
  const TrainKernel kernel_;
  Sampling sampling_;  // with pointers to the GPU
  const Queue work_ = new_queue(), copying_ = new_queue(), storing_ = new_queue();
  const Event copied_ = new_event(), selected_ = new_event();

  OnGpu<uint32_t> keep_;
  OnGpu<NoiseColumn> noise_;
  OnGpu<float> input_table_, output_table_, input_caps_, output_caps_;
  OnGpu<float> start_, strengths_;
  float smoothing_ = 0;
  OnGpu<int32_t> subword_starts_, subword_rows_, tokens_;
  OnGpu<Kept> kept_;
  const OnGpu<int32_t> indices_ = allocate<int32_t>(kBlocksPerLaunch);
  const OnGpu<Centers> centers_ = allocate<Centers>(kBlocksPerLaunch);
  const OnGpu<float> knots_ = allocate<float>(kMostKnots);
  const OnGpu<Counters> counters_ = allocate<Counters>(1);
};

}  // namespace mindvec
