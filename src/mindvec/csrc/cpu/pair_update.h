// The gradient steps of a panel whose tokens repeat, for panel_update.cc.
//
// A panel takes all of its gradients at one point. A pair that it holds n times therefore moves n
// times as far as it should, and so does a negative that meets n copies of one input row. In a log
// of plays n reaches 240. Capping the rates keeps such a panel finite, but favours the pairs that
// are already right. So its pairs are trained one at a time, as in the original word2vec: each is
// scored after the last has moved, against a few negatives of its own.
#pragma once

#include "cpu/gradients.h"

namespace mindvec {
namespace {  // so that each instruction set has its own copy

template <typename Format>
class PairTrainer {
 public:
  // `mean` and `change` are room for a row each.
  PairTrainer(const Panels& panels, const PanelStep& step, Row mean, Row change)
      : panels_(panels),
        step_(step),
        output_count_(1 + panels.negatives_per_pair),
        mean_(mean),
        change_(change) {}

  // The pairs take the panel's negatives in turn, and start again when they are used up.
  __attribute__((noinline)) void train(int64_t panel, uint32_t seed, Tally& tally) {
    const int32_t* const negative_starts = panels_.negatives.starts + panel;
    int negative = negative_starts[0];
    Floats loss{};
    for (int64_t sample = panel * kPanelSamples; sample < (panel + 1) * kPanelSamples; ++sample) {
      const int32_t* const target_starts = panels_.targets.starts + sample;
      for (int target = target_starts[0]; target < target_starts[1]; ++target, ++tally.pairs) {
        outputs_[0] = panels_.targets.rows[target];
        for (int k = 1; k < output_count_; ++k) {
          outputs_[k] = panels_.negatives.rows[negative];
          if (++negative == negative_starts[1]) negative = negative_starts[0];
        }
        loss += train_pair(panels_.inputs.starts[sample], panels_.inputs.starts[sample + 1],
                           Format::noise(seed + target));
      }
    }
    tally.loss += sum_of(loss);
  }

 private:
  // The input is the mean of the input rows [first, end). Returns the losses of the scores.
  Floats train_pair(int first, int end, typename Format::Vector noise) {
    const int64_t bytes = step_.row_bytes;
    const Row* const rows = panels_.inputs.rows + first;
    const Row input = end - first == 1 ? rows[0] : mean_;
    if (end - first > 1) mean_of_rows<Format>(rows, end - first, bytes, mean_);
    for (int k = 0; k < output_count_; k += kMaxContexts) {
      kScoreTargets<Format>[group_at(k) - 1](input, outputs_ + k, bytes, descents_ + k);
    }

    Floats loss{}, pulls{};
    for (int k = 0; k < output_count_; k += kLanes) {
      const Ints output = lane_numbers() + k;
      const Floats weight = output < output_count_ ? Floats{} + 1 : Floats{};
      const Floats sign = output == 0 ? Floats{} + 1 : Floats{} - 1;
      loss += to_descents(descents_ + k, sign, weight, step_);
      pulls += size_of(load(descents_ + k));
    }
    const float pull = sum_of(pulls), divisor = divisor_for(pull);
    const float rate = step_.rate * pull > kLargestPull ? kLargestPull / pull : step_.rate;
    for (int k = 0; k < output_count_; k += kLanes) {
      store(weights_ + k, Format::to_weights(load(descents_ + k) / divisor));
      store(output_steps_ + k, Format::to_steps(load(descents_ + k) * rate));
    }

    __builtin_memset(change_, 0, bytes);
    for (int k = 0; k < output_count_; k += kMaxContexts) {
      kMoveTargets<Format>[group_at(k) - 1](input, outputs_ + k, bytes, weights_ + k,
                                            output_steps_ + k, noise, change_);
    }
    const float input_step = Format::to_steps(Floats{} + rate * divisor)[0];
    for (int k = first; k < end; ++k) {
      const Row row = panels_.inputs.rows[k];
      if (!Format::kIsFixedPoint && step_.anchors.strengths) {
        move_anchored(row, panels_.inputs.ids[k], input_step, change_, rate, 1, step_);
      } else {
        noise = Format::next_noise(noise);
        move_rows<Format>(&row, 1, &input_step, bytes, noise, change_);
      }
    }
    return loss;
  }

  // The outputs are taken as many at a time as a sample can have targets.
  int group_at(int output) const {
    return output_count_ - output < kMaxContexts ? output_count_ - output : kMaxContexts;
  }

  const Panels& panels_;
  const PanelStep& step_;
  const int output_count_;  // of a pair: its target, and then its negatives
  const Row mean_, change_;
  Row outputs_[1 + kMaxNegatives];
  using ForEachOutput = float[1 + kMaxNegatives + kRowMultiple];
  ForEachOutput descents_ = {}, weights_, output_steps_;
};

}  // namespace
}  // namespace mindvec
