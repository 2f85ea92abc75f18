// The CUDA kernel's streams on one CPU thread, at their stalest: in each tick all of them read the
// tables and train one sample, and only then do their changes land.
#include <algorithm>
#include <vector>

#include "cuda/mindvec_cuda.h"

using namespace mindvec;

namespace {

// Some rows of a table, as one stream has them.
struct Copies {
  std::vector<int32_t> words;
  std::vector<float> rows, as_read;

  int32_t slot_of(int32_t word, const float* table, int64_t columns) {
    const int32_t slot = std::find(words.begin(), words.end(), word) - words.begin();
    if (slot == int32_t(words.size())) {
      words.push_back(word);
      rows.insert(rows.end(), table + word * columns, table + (word + 1) * columns);
      as_read.insert(as_read.end(), rows.end() - columns, rows.end());
    }
    return slot;
  }

  void release(float* table, int64_t columns, const float* caps, float rate) {
    for (size_t slot = 0; slot < words.size(); ++slot) {
      const float share = std::min(1.f, caps[words[slot]] / rate);
      float* __restrict to = table + words[slot] * columns;
      const float *now = &rows[slot * columns], *before = &as_read[slot * columns];
      for (int64_t column = 0; column < columns; ++column) {
        to[column] += share * (now[column] - before[column]);
      }
    }
    words.clear(), rows.clear(), as_read.clear();
  }
};

}  // namespace

// Each stream takes one stretch of the samples. Returns the mean loss.
MINDVEC_API double simulate(const Tables* tables, const Samples* samples, const RateCaps* caps,
                            int64_t windows_held, float rate) {
  const int64_t columns = tables->columns, ticks = (samples->count - 1) / caps->streams + 1;
  std::vector<Copies> inputs(caps->streams), outputs(caps->streams);
  Tally sum{}, one;
  for (int64_t tick = 0; tick < ticks; ++tick) {
    for (int64_t stream = 0, at = tick; at < samples->count; ++stream, at += ticks) {
      int32_t contexts[kMaxContexts], negatives[kMaxNegatives];
      for (int64_t k = 0; k < samples->slots; ++k) {
        const int32_t word = samples->contexts[at * samples->slots + k];
        contexts[k] =
            word == kNoWord ? word : inputs[stream].slot_of(word, tables->input_table, columns);
      }
      int32_t center = outputs[stream].slot_of(samples->centers[at], tables->output_table, columns);
      for (int64_t k = 0; k < samples->negative_count; ++k) {
        const int32_t word = samples->negatives[at * samples->negative_count + k];
        negatives[k] = outputs[stream].slot_of(word, tables->output_table, columns);
      }
      const Tables own{inputs[stream].rows.data(), outputs[stream].rows.data(), columns};
      const Samples sample{contexts, &center,        negatives,
                           1,        samples->slots, samples->negative_count};
      mindvec_update(&own, &sample, rate, 0, &one);
      sum = {sum.loss + one.loss, sum.pairs + one.pairs, 0};
    }
    for (int64_t stream = 0; stream < caps->streams; ++stream) {
      outputs[stream].release(tables->output_table, columns, caps->output_caps, rate);
      if ((tick + stream) % windows_held == 0 || tick == ticks - 1) {
        inputs[stream].release(tables->input_table, columns, caps->input_caps, rate);
      }
    }
  }
  return sum.loss / sum.pairs;
}
