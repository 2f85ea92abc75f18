// The updates for a panel whose tokens repeat, for panel_update.cc.
//
// A panel takes all of its gradients at one point. A pair that it holds n times therefore moves n
// times as far as it should, and so does a negative that meets n copies of one input row. In a log
// of plays n reaches 240. Capping the rates keeps such a panel finite, but favours the pairs that
// are already right. So its pairs are trained one at a time, as in the original word2vec: each pair
// is scored after the previous pair's update, against a few negatives of its own.
#pragma once

#include "cpu/gradients.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

template <typename Format>
class PairTrainer {
 public:
  // `mean` and `change` are scratch space for one row each.
  PairTrainer(const Panels& panels, const PanelOptions& options, Row mean, Row change)
      : panels_(panels),
        options_(options),
        output_count_(1 + panels.negatives_per_pair),
        mean_(mean),
        change_(change) {}

  // The pairs take the panel's negatives in turn, and start again when they are used up.
  __attribute__((noinline)) void train(int64_t panel, uint32_t seed, Tally& tally) {
    const int32_t* const negative_starts = panels_.negatives.starts + panel;
    int negative = negative_starts[0];
    Floats loss{};
    for (int64_t window = panel * kPanelWindows; window < (panel + 1) * kPanelWindows; ++window) {
      const int32_t* const target_starts = panels_.targets.starts + window;
      for (int target = target_starts[0]; target < target_starts[1]; ++target, ++tally.pairs) {
        outputs_[0] = panels_.targets.rows[target];
        for (int k = 1; k < output_count_; ++k) {
          outputs_[k] = panels_.negatives.rows[negative];
          if (++negative == negative_starts[1]) negative = negative_starts[0];
        }
        loss += train_pair(window, Format::noise(seed + target));
      }
    }
    tally.loss += sum_of(loss);
  }

 private:
  // The input is the mean of the input rows. Returns the losses of the scores.
  Floats train_pair(int64_t window, typename Format::Vector noise) {
    const int64_t bytes = options_.row_bytes;
    const RowList& inputs = panels_.inputs;
    const int first = inputs.starts[window], count = inputs.starts[window + 1] - first;
    const Row input = count == 1 ? inputs.rows[first] : mean_;
    if (count > 1) mean_of_inputs<Format>(panels_, first, count, bytes, mean_);
    for (int k = 0; k < output_count_; k += kMaxContexts) {
      kScoreTargets<Format>[group_size_at(k) - 1](input, outputs_ + k, bytes, coefficients_ + k);
    }

    Floats loss{}, loads{};
    for (int k = 0; k < output_count_; k += kLanes) {
      const Ints output = lane_numbers() + k;
      const Floats weight = output < output_count_ ? Floats{} + 1 : Floats{};
      const Floats sign = output == 0 ? Floats{} + 1 : Floats{} - 1;
      loss += to_coefficients(coefficients_ + k, sign, weight, options_);
      loads += abs_of(load(coefficients_ + k));
    }
    const float row_load = sum_of(loads), divisor = divisor_for(row_load);
    const float rate =
        options_.rate * row_load > kMaxRateTimesLoad ? kMaxRateTimesLoad / row_load : options_.rate;
    for (int k = 0; k < output_count_; k += kLanes) {
      store(weights_ + k, Format::to_weights(load(coefficients_ + k) / divisor));
      store(output_scales_ + k, Format::to_scales(load(coefficients_ + k) * rate));
    }

    __builtin_memset(change_, 0, bytes);
    for (int k = 0; k < output_count_; k += kMaxContexts) {
      kMoveTargets<Format>[group_size_at(k) - 1](input, outputs_ + k, bytes, weights_ + k,
                                                 output_scales_ + k, noise, change_);
    }
    const float input_scale = Format::to_scales(Floats{} + rate * divisor)[0];
    for (int k = first; k < first + count; ++k) {
      const Row row = inputs.rows[k];
      if (!Format::kIsFixedPoint && options_.anchors.strengths) {
        move_anchored(row, inputs.ids[k], input_scale, change_, rate, 1, options_);
      } else {
        noise = Format::next_noise(noise);
        move_rows<Format>(&row, 1, &input_scale, bytes, noise, change_);
      }
    }
    return loss;
  }

  // The outputs are taken as many at a time as a window can have targets.
  int group_size_at(int output) const {
    return output_count_ - output < kMaxContexts ? output_count_ - output : kMaxContexts;
  }

  const Panels& panels_;
  const PanelOptions& options_;
  const int output_count_;  // a pair's outputs are its target and then its negatives
  const Row mean_, change_;
  Row outputs_[1 + kMaxNegatives];
  using ForEachOutput = float[1 + kMaxNegatives + kRowMultiple];
  ForEachOutput coefficients_ = {}, weights_, output_scales_;
};

}  // namespace
}  // namespace mindvec
