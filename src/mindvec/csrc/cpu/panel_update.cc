// The gradient step of a panel. With X the inputs of its samples and Y the rows of its negatives,
// most of the work is three dense matrix products:
//
//   S = Y X^T      G = weight * descent(S)      dX = G^T Y      Y += rate * G X
//
// Then each sample in turn moves its few targets and its input rows.
//
// A row's pull is the sum of the sizes of its descents. Its change is summed with the descents over
// that pull, and so is a mean of rows, which fixed point can always hold. Its step is then that
// mean times the pull and the rate.
#include "cpu/panel_update.h"

#include "cpu/pair_update.h"

namespace mindvec {
namespace {

// Each stage gets all the registers to itself.
#define MINDVEC_STAGE __attribute__((noinline))

constexpr int kMostTargets = kPanelSamples * kMaxContexts;
constexpr int kSampleVectors = (kPanelSamples + kLanes - 1) / kLanes;
constexpr int kTargetVectors = (kMaxContexts + kLanes - 1) / kLanes;

template <typename Format>
class Panel {
 public:
  Panel(const Panels& panels, const PanelStep& step)
      : panels_(panels),
        step_(step),
        bytes_(step.row_bytes),
        pulls_(step.scratch),
        zeros_(reinterpret_cast<Row>(pulls_ + kPullCounters)),
        means_(zeros_ + bytes_),
        changes_(means_ + kPanelSamples * bytes_),
        negative_descents_(reinterpret_cast<float*>(changes_ + kPanelSamples * bytes_)),
        sample_weights_(negative_descents_ + kScoreStride * panels.most_negatives),
        negative_pulls_(sample_weights_ + kScoreStride * panels.most_negatives),
        negative_steps_(negative_pulls_ + panels.most_negatives + kRowMultiple),
        input_steps_(negative_steps_ + panels.most_negatives + kRowMultiple),
        pair_trainer_(panels_, step_, means_, changes_) {}

  void train(int64_t panel, Tally& tally) {
    input_starts_ = panels_.inputs.starts + panel * kPanelSamples;
    target_starts_ = panels_.targets.starts + panel * kPanelSamples;
    target_count_ = target_starts_[kPanelSamples] - target_starts_[0];
    const int32_t* const negative_starts = panels_.negatives.starts + panel;
    negatives_ = panels_.negatives.rows + negative_starts[0];
    negative_count_ = negative_starts[1] - negative_starts[0];
    uint32_t seed = panel;
    for (int j = 0; j < negative_count_; ++j)
      seed = 33 * seed + panels_.negatives.ids[negative_starts[0] + j];
    compose_inputs();
    if (would_overshoot(panels_.multiplicities[panel]))
      return pair_trainer_.train(panel, seed, tally);

    const int32_t* const upcoming = panels_.upcoming.starts + panel;
    const int mixes = (kPanelSamples + negative_count_) / 6 * (bytes_ / (2 * kVectorBytes));
    const int tiles = kPanelSamples / 4 * negative_count_ / Format::kScoredOutputs;
    Fetcher fetcher(panels_.upcoming.rows + upcoming[0], upcoming[1] - upcoming[0], bytes_,
                    mixes + tiles + 2 * kPanelSamples + negative_count_);

    score(fetcher);
    tally.loss += sum_of(negatives_to_descents(fetcher) + targets_to_descents());
    tally.pairs += target_count_;
    find_output_steps(panels_.negatives.ids + negative_starts[0]);
    find_input_steps();
    find_weights();
    move_negatives(fetcher, seed);
    move_samples(fetcher, seed);
  }

 private:
  using Vector = typename Format::Vector;

  MINDVEC_STAGE void compose_inputs() {
    for (int i = 0; i < kPanelSamples; ++i) {
      const Row* const rows = panels_.inputs.rows + input_starts_[i];
      const int count = input_starts_[i + 1] - input_starts_[i];
      inputs_[i] = count == 1 ? rows[0] : count ? means_ + i * bytes_ : zeros_;
      if (count > 1) mean_of_rows<Format>(rows, count, bytes_, inputs_[i]);
    }
  }

  bool would_overshoot(int multiplicity) const {
    if (multiplicity <= kHarmlessMultiplicity) return false;
    return multiplicity > kHighestMultiplicity ||
           step_.rate * multiplicity * longest_row() > kLargestScoreChange;
  }

  MINDVEC_STAGE void score(Fetcher& fetcher) {
    const int64_t bytes = bytes_;
    for (int i = 0; i < kPanelSamples; i += 4) {
      for (int j = 0; j < negative_count_; j += Format::kScoredOutputs) {
        fetcher.some();
        score_tile<Format>(inputs_ + i, negatives_ + j, bytes,
                           negative_descents_ + j * kScoreStride + i);
      }
    }
    const float weight = float(panels_.negatives_per_pair) / negative_count_;
    for (int i = 0; i < kPanelSamples; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      negative_shares_[i] = count * weight;
      fetcher.some();
      if (!count) continue;
      kScoreTargets<Format>[count - 1](inputs_[i], panels_.targets.rows + first, bytes,
                                       target_descents_ + first - target_starts_[0]);
    }
  }

  // Also sums each row's and each column's |descent|.
  MINDVEC_STAGE Floats negatives_to_descents(Fetcher& fetcher) {
    Floats loss{}, sample_pulls[kSampleVectors] = {};
    for (int j = 0; j < negative_count_; ++j) {
      Floats pull{};
      fetcher.some();
      MINDVEC_UNROLL
      for (int v = 0; v < kSampleVectors; ++v) {
        float* const scores = negative_descents_ + j * kScoreStride + v * kLanes;
        loss += to_descents(scores, Floats{} - 1, load(negative_shares_ + v * kLanes), step_);
        const Floats size = size_of(load(scores));
        sample_pulls[v] += size;
        pull += size;
      }
      negative_pulls_[j] = sum_of(pull);
    }
    for (int v = 0; v < kSampleVectors; ++v) store(sample_pulls_ + v * kLanes, sample_pulls[v]);
    return loss;
  }

  MINDVEC_STAGE Floats targets_to_descents() {
    Floats loss{};
    for (int first = 0; first < target_count_; first += kLanes) {
      const Floats weight = lane_numbers() + first < target_count_ ? Floats{} + 1 : Floats{};
      loss += to_descents(target_descents_ + first, Floats{} + 1, weight, step_);
      store(target_pulls_ + first, size_of(load(target_descents_ + first)));
    }
    return loss;
  }

  // The pull on all uses of the row, while the steps of its table are being found.
  float& pull_on(int32_t id) const { return pulls_[id & (kPullCounters - 1)]; }

  Floats rates_under(Floats pulls) const {
    return step_.rate * pulls > limit_ ? limit_ / pulls : Floats{} + step_.rate;
  }

  MINDVEC_STAGE void find_output_steps(const int32_t* negatives) {
    const int32_t* const targets = panels_.targets.ids + target_starts_[0];
    const int target_count = target_count_, negative_count = negative_count_;
    float hardest = 0;
    const auto add = [&](int32_t id, float pull) {
      const float sum = pull_on(id) += pull;
      hardest = sum > hardest ? sum : hardest;
    };
    for (int j = 0; j < negative_count; ++j) add(negatives[j], negative_pulls_[j]);
    for (int k = 0; k < target_count; ++k) add(targets[k], target_pulls_[k]);
    const bool is_crowded = step_.rate * hardest > kLargestPull;
    if (is_crowded) {
      for (int j = 0; j < negative_count; ++j) negative_steps_[j] = pull_on(negatives[j]);
      for (int k = 0; k < target_count; ++k) target_steps_[k] = pull_on(targets[k]);
    }
    for (int j = 0; j < negative_count; ++j) pull_on(negatives[j]) = 0;
    for (int k = 0; k < target_count; ++k) pull_on(targets[k]) = 0;

    limit_ = is_crowded ? kLargestPull * kShortRow / longest_row(kShortRow) : kLargestPull;
    const auto rates = [&](const float* pulls) {
      return is_crowded ? rates_under(load(pulls)) : Floats{} + step_.rate;
    };
    for (int j = 0; j < negative_count; j += kLanes) {
      const Floats steps = rates(negative_steps_ + j) * divisor_for(load(negative_pulls_ + j));
      store(negative_steps_ + j, Format::to_steps(steps));
    }
    for (int k = 0; k < target_count; k += kLanes) {
      const Floats steps = rates(target_steps_ + k) * load(target_descents_ + k);
      store(target_steps_ + k, Format::to_steps(steps));
    }
  }

  // The largest squared length among the inputs and the outputs, or `longest` if that is larger.
  float longest_row(float longest = 0) const {
    const auto measure = [&](const Row* rows, int count) {
      for (int k = 0; k < count; ++k) {
        const float length = step_.score_unit * squared_length<Format>(rows[k], bytes_);
        longest = length > longest ? length : longest;
      }
    };
    measure(inputs_, kPanelSamples);
    measure(negatives_, negative_count_);
    measure(panels_.targets.rows + target_starts_[0], target_count_);
    return longest;
  }

  MINDVEC_STAGE void find_input_steps() {
    const int32_t* const ids = panels_.inputs.ids + input_starts_[0];
    const int count = input_starts_[kPanelSamples] - input_starts_[0];
    float* const own_pulls = input_steps_ + count + kRowMultiple;
    for (int i = 0, k = 0; i < kPanelSamples; ++i) {
      const float* const pulls = target_pulls_ + target_starts_[i] - target_starts_[0];
      const float pull = sample_pulls_[i] +=
          sum_of_first(pulls, target_starts_[i + 1] - target_starts_[i]);
      for (const int end = input_starts_[i + 1] - input_starts_[0]; k < end; ++k) {
        pull_on(ids[k]) += own_pulls[k] = pull;
      }
    }
    for (int k = 0; k < count; ++k) input_steps_[k] = pull_on(ids[k]);
    for (int k = 0; k < count; ++k) pull_on(ids[k]) = 0;
    for (int k = 0; k < count; k += kLanes) {
      const Floats steps = rates_under(load(input_steps_ + k)) * divisor_for(load(own_pulls + k));
      store(input_steps_ + k, Format::to_steps(steps));
    }
  }

  // Divides the descents by the samples' pulls, and then in place by the negatives'.
  MINDVEC_STAGE void find_weights() {
    float inverses[kSampleVectors * kLanes];
    for (int i = 0; i < kPanelSamples; i += kLanes)
      store(inverses + i, 1 / divisor_for(load(sample_pulls_ + i)));
    for (int j = 0; j < negative_count_; ++j) {
      const float inverse = 1 / divisor_for(negative_pulls_[j]);
      MINDVEC_UNROLL
      for (int i = 0; i < kPanelSamples; i += kLanes) {
        const int at = j * kScoreStride + i;
        const Floats descents = load(negative_descents_ + at);
        store(sample_weights_ + at, Format::to_weights(descents * load(inverses + i)));
        store(negative_descents_ + at, Format::to_weights(descents * inverse));
      }
    }
    for (int i = 0; i < kPanelSamples; ++i) {
      const int first = target_starts_[i] - target_starts_[0];
      MINDVEC_UNROLL
      for (int k = first; k < first + kTargetVectors * kLanes; k += kLanes) {
        store(target_weights_ + k, Format::to_weights(load(target_descents_ + k) * inverses[i]));
      }
    }
  }

  MINDVEC_STAGE void move_negatives(Fetcher& fetcher, uint32_t seed) {
    Vector noise = Format::noise(seed - 1);
    const int64_t bytes = bytes_;
    for (int i = 0; i < kPanelSamples; i += 6) {
      const Row changes = changes_ + i * bytes;
      mix<Format, 1, kScoreStride>(
          sample_weights_ + i, negatives_, negative_count_, bytes, fetcher,
          [=](int result, int64_t at, Vector sum) { store(changes + result * bytes + at, sum); });
    }
    for (int j = 0; j < negative_count_; j += 6) {
      const Row* const rows = negatives_ + j;
      const float* const steps = negative_steps_ + j;
      mix<Format, kScoreStride, 1>(
          negative_descents_ + j * kScoreStride, inputs_, kPanelSamples, bytes, fetcher,
          [=, &noise](int result, int64_t at, Vector sum) {
            const Row place = rows[result] + at;
            store(place,
                  Format::moved(load<Vector>(place), Format::step(steps + result, noise), sum));
          });
    }
  }

  // Each row of a mean takes the whole change, as in word2vec and fastText.
  MINDVEC_STAGE void move_samples(Fetcher& fetcher, uint32_t seed) {
    for (int i = 0; i < kPanelSamples; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      const int at = first - target_starts_[0], input = input_starts_[i];
      const Row change = changes_ + i * bytes_;
      fetcher.some();
      if (!count) continue;
      const Vector noise = Format::noise(seed + i);
      kMoveTargets<Format>[count - 1](inputs_[i], panels_.targets.rows + first, bytes_,
                                      target_weights_ + at, target_steps_ + at, noise, change);
      if (!Format::kIsFixedPoint && step_.anchors.strengths) {
        for (int k = input; k < input_starts_[i + 1]; ++k) {
          const float weight = input_steps_[k - input_starts_[0]];
          move_anchored(panels_.inputs.rows[k], panels_.inputs.ids[k], weight, change,
                        weight / divisor_for(sample_pulls_[i]), count, step_);
        }
      } else {
        move_rows<Format>(panels_.inputs.rows + input, input_starts_[i + 1] - input,
                          input_steps_ + input - input_starts_[0], bytes_, noise, change);
      }
    }
  }

  const Panels panels_;
  const PanelStep step_;
  const int64_t bytes_;  // of a row

  float* const pulls_;  // all zeros between uses
  const Row zeros_;
  const Row means_, changes_;                               // a row for each sample
  float *const negative_descents_, *const sample_weights_;  // [negatives, kScoreStride]
  float *const negative_pulls_, *const negative_steps_, *const input_steps_;
  PairTrainer<Format> pair_trainer_;

  const int32_t *input_starts_, *target_starts_;
  int target_count_, negative_count_;
  const Row* negatives_;
  float limit_;  // of a row's rate times its pull, in this panel
  Row inputs_[kPanelSamples];
  float negative_shares_[kScoreStride] = {}, sample_pulls_[kScoreStride];
  using ForEachTarget = float[kMostTargets + kRowMultiple];
  ForEachTarget target_descents_ = {}, target_pulls_ = {}, target_weights_, target_steps_ = {};
};

template <typename Format>
void train_panels(const Panels& panels, const PanelStep& step, Tally& tally) {
  Panel<Format> panel(panels, step);
  for (int64_t at = 0; at < panels.count; ++at) panel.train(at, tally);
}

}  // namespace

void MINDVEC_BUILD_OF(panel_update)(const Panels& panels, const PanelStep& step, Tally& tally) {
  (step.fixed_one ? train_panels<Int16> : train_panels<Float32>)(panels, step, tally);
}

}  // namespace mindvec
