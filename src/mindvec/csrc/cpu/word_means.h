// The inputs of CBOW with subwords, for panel_update.cc.
//
// Neighbouring windows share most of their contexts, and a word has about twenty rows. So a panel
// averages each of its words once, and adds the summed change of its windows to the word's rows
// once. A panel takes all gradients at one point, so this changes nothing but the rounding.
#pragma once

#include "cpu/gradients.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

template <typename Format>
class WordMeans {
 public:
  // `scratch` has room for a row for each context of a panel.
  WordMeans(const Panels& panels, int64_t bytes, Row scratch)
      : inputs_(panels.inputs), words_(panels.words), bytes_(bytes), scratch_(scratch) {}

  // Writes the input of each of the panel's windows to `means`, a row after another.
  __attribute__((noinline)) void compose(int64_t panel, Row means) {
    first_ = words_.of_panel[panel], count_ = words_.of_panel[panel + 1] - first_;
    starts_ = words_.starts + panel * kPanelWindows;
    const int32_t* const rows = row_starts();
    for (int w = 0; w < count_; ++w) {
      mean_of_rows<Format>(inputs_.rows + rows[w], rows[w + 1] - rows[w], bytes_, row_of(w));
    }
    for (int i = 0; i < kPanelWindows; ++i) {
      Row contexts[kMaxContexts];
      int32_t sizes[kMaxContexts];
      int count = 0;
      for_each_context(i, [&](int w) {
        contexts[count] = row_of(w);
        sizes[count++] = rows[w + 1] - rows[w];
      });
      weighted_mean_of_rows<Format>(contexts, sizes, count, bytes_, means + i * bytes_);
    }
  }

  // The panel's words, and where each one's rows begin in the inputs.
  int count() const { return count_; }
  const int32_t* row_starts() const { return inputs_.starts + first_; }

  // Returns each word's load, which is the sum over its windows.
  const float* find_loads(const float* window_loads) {
    for (int w = 0; w < count_; ++w) loads_[w] = 0;
    for (int i = 0; i < kPanelWindows; ++i) {
      for_each_context(i, [&](int w) { loads_[w] += window_loads[i]; });
    }
    return loads_;
  }

  // A word's change is a weighted mean of its windows' changes, and takes the place of its mean.
  // `scales` has a value for each of the panel's input rows.
  __attribute__((noinline)) void move(const char* changes, const float* window_loads,
                                      const float* scales, uint32_t seed) {
    float weights[kMaxPanelContexts + kRowMultiple];
    int uses = 0;
    for (int i = 0; i < kPanelWindows; ++i) {
      for_each_context(i, [&](int w) { weights[uses++] = window_loads[i] / (loads_[w] + 1e-20f); });
    }
    store(weights + uses, Floats{});
    for (int k = 0; k < uses; k += kLanes)
      store(weights + k, Format::to_weights(load(weights + k)));

    __builtin_memset(scratch_, 0, count_ * bytes_);
    const float* weight = weights;
    for (int i = 0; i < kPanelWindows; ++i) {
      for_each_context(i, [&](int w) { add(row_of(w), weight++, changes + i * bytes_); });
    }
    const int32_t* const rows = row_starts();
    for (int w = 0; w < count_; ++w) {
      move_rows<Format>(inputs_.rows + rows[w], rows[w + 1] - rows[w], scales + rows[w] - rows[0],
                        bytes_, Format::noise(seed + w), row_of(w));
    }
  }

 private:
  using Vector = typename Format::Vector;

  Row row_of(int word) const { return scratch_ + word * bytes_; }

  template <typename Visit>
  void for_each_context(int window, Visit visit) const {
    for (int k = starts_[window]; k < starts_[window + 1]; ++k) visit(words_.groups[k] - first_);
  }

  void add(Row sum, const float* weight, const char* row) const {
    const Vector factor = Format::broadcast(weight);
    for (int64_t at = 0, bytes = bytes_; at < bytes; at += kVectorBytes) {
      store(sum + at, Format::plus_product(load<Vector>(sum + at), factor, load<Vector>(row + at)));
    }
  }

  const RowList inputs_;
  const ContextWords words_;
  const int64_t bytes_;
  const Row scratch_;
  int first_ = 0, count_ = 0;
  const int32_t* starts_ = nullptr;
  float loads_[kMaxPanelContexts];
};

}  // namespace
}  // namespace mindvec
