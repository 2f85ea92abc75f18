// The CUDA kernel's streams on one CPU thread, at their stalest: in each tick all of them read the
// tables and train one sample, and only then do their changes land.
#include <algorithm>
#include <vector>

#include "cuda/mindvec_cuda.h"

using namespace mindvec;

namespace {

// Some words' rows as one stream has them. With subwords, each is the mean of its word's rows.
struct Copies {
  float* table;
  const float* caps;
  int64_t columns;
  const Subwords* subwords;  // or null; their rows follow the table's first `word_count`
  int32_t word_count;
  std::vector<int32_t> words;
  std::vector<float> rows, as_read;

  int size_of(int32_t word) const {
    return subwords ? 1 + subwords->starts[word + 1] - subwords->starts[word] : 1;
  }

  int32_t part_of(int32_t word, int k) const {
    return k ? word_count + subwords->rows[subwords->starts[word] + k - 1] : word;
  }

  void add(float* __restrict to, float scale, const float* values) const {
    for (int64_t column = 0; column < columns; ++column) to[column] += scale * values[column];
  }

  int32_t slot_of(int32_t word) {
    const int32_t slot = std::find(words.begin(), words.end(), word) - words.begin();
    if (slot == int32_t(words.size())) {
      words.push_back(word);
      rows.resize(rows.size() + columns);
      for (int k = 0, size = size_of(word); k < size; ++k) {
        add(&rows[slot * columns], 1.f / size, table + part_of(word, k) * columns);
      }
      as_read.insert(as_read.end(), rows.end() - columns, rows.end());
    }
    return slot;
  }

  void release(float rate) {
    for (size_t slot = 0; slot < words.size(); ++slot) {
      float* const change = &rows[slot * columns];
      add(change, -1, &as_read[slot * columns]);
      for (int k = 0; k < size_of(words[slot]); ++k) {
        const int32_t row = part_of(words[slot], k);
        add(table + row * columns, std::min(1.f, caps[row] / rate), change);
      }
    }
    words.clear(), rows.clear(), as_read.clear();
  }
};

// Trains the mean of the sample's contexts, and adds its change to each distinct one.
void update_cbow(Copies& inputs, Copies& outputs, Samples sample, float rate, Tally* tally) {
  int32_t *const slots = sample.contexts, first = 0;
  int32_t* const end = std::find(slots, slots + sample.slots, kNoWord);
  const auto row = [&](int32_t slot) { return &inputs.rows[slot * inputs.columns]; };
  std::vector<float> mean(inputs.columns);
  float rows = 0;
  for (int32_t* slot = slots; slot < end; ++slot) rows += inputs.size_of(inputs.words[*slot]);
  for (int32_t* slot = slots; slot < end; ++slot) {
    inputs.add(mean.data(), inputs.size_of(inputs.words[*slot]) / rows, row(*slot));
  }
  std::vector<float> change = mean;
  const Tables own{change.data(), outputs.rows.data(), inputs.columns};
  sample.contexts = &first, sample.slots = 1;
  mindvec_update(&own, &sample, rate, 0, tally);
  inputs.add(change.data(), -1, mean.data());
  for (int32_t* slot = slots; slot < end; ++slot) {
    if (std::find(slots, slot, *slot) == slot) inputs.add(row(*slot), 1, change.data());
  }
}

}  // namespace

// Each stream takes one stretch of the samples. Returns the mean loss.
MINDVEC_API double simulate(const Tables* tables, const Samples* samples, const RateCaps* caps,
                            const Subwords* subwords, int64_t words, int64_t is_cbow,
                            int64_t windows_held, float rate) {
  const int64_t columns = tables->columns, ticks = (samples->count - 1) / caps->streams + 1;
  std::vector<Copies> inputs(caps->streams,
                             {tables->input_table, caps->input_caps, columns,
                              subwords->starts ? subwords : nullptr, int32_t(words)});
  std::vector<Copies> outputs(caps->streams, {tables->output_table, caps->output_caps, columns});
  Tally sum{}, one;
  for (int64_t tick = 0; tick < ticks; ++tick) {
    for (int64_t stream = 0, at = tick; at < samples->count; ++stream, at += ticks) {
      int32_t contexts[kMaxContexts], negatives[kMaxNegatives];
      for (int64_t k = 0; k < samples->slots; ++k) {
        const int32_t word = samples->contexts[at * samples->slots + k];
        contexts[k] = word == kNoWord ? word : inputs[stream].slot_of(word);
      }
      int32_t center = outputs[stream].slot_of(samples->centers[at]);
      for (int64_t k = 0; k < samples->negative_count; ++k) {
        const int32_t word = samples->negatives[at * samples->negative_count + k];
        negatives[k] = outputs[stream].slot_of(word);
      }
      const Tables own{inputs[stream].rows.data(), outputs[stream].rows.data(), columns};
      const Samples sample{contexts, &center,        negatives,
                           1,        samples->slots, samples->negative_count};
      if (is_cbow) {
        update_cbow(inputs[stream], outputs[stream], sample, rate, &one);
      } else {
        mindvec_update(&own, &sample, rate, 0, &one);
      }
      sum = {sum.loss + one.loss, sum.pairs + one.pairs, 0};
    }
    for (int64_t stream = 0; stream < caps->streams; ++stream) {
      outputs[stream].release(rate);
      if ((tick + stream) % windows_held == 0 || tick == ticks - 1) {
        inputs[stream].release(rate);
      }
    }
  }
  return sum.loss / sum.pairs;
}
