// The gradient step of a panel. With X the inputs of its samples and Y the rows of its negatives,
// most of the work is three dense matrix products:
//
//   S = Y X^T      G = weight * descent(S)      dX = G^T Y      Y += rate * G X
//
// Then each sample in turn moves its few targets and its input rows.
#include "panel_update.h"

#include "objective.h"
#include "row_products.h"

namespace mindvec {
namespace {

// Each stage gets all the registers to itself.
#define MINDVEC_STAGE __attribute__((noinline))

constexpr int kMostTargets = kPanelSamples * kMaxContexts;
constexpr int kSampleVectors = (kPanelSamples + kLanes - 1) / kLanes;

class Panel {
 public:
  Panel(const Panels& panels, const PanelStep& step)
      : panels_(panels),
        step_(step),
        columns_(step.columns),
        pulls_(step.scratch),
        zeros_(pulls_ + kPullCounters),
        means_(zeros_ + columns_),
        changes_(means_ + kPanelSamples * columns_),
        negative_descents_(changes_ + kPanelSamples * columns_),
        negative_rates_(negative_descents_ + kScoreStride * panels.most_negatives) {}

  void train(int64_t panel, Tally& tally) {
    input_starts_ = panels_.inputs.starts + panel * kPanelSamples;
    target_starts_ = panels_.targets.starts + panel * kPanelSamples;
    target_count_ = target_starts_[kPanelSamples] - target_starts_[0];
    const int32_t* const negative_starts = panels_.negatives.starts + panel;
    negatives_ = panels_.negatives.rows + negative_starts[0];
    negative_count_ = negative_starts[1] - negative_starts[0];
    const int32_t* const upcoming = panels_.upcoming.starts + panel;
    const int mixes = (kPanelSamples + negative_count_) / 6 * (columns_ / (2 * kLanes));
    Fetcher fetcher(panels_.upcoming.rows + upcoming[0], upcoming[1] - upcoming[0], columns_,
                    mixes + kPanelSamples * negative_count_ / 12 + kPanelSamples);

    compose_inputs();
    score(fetcher);
    tally.loss += sum_of(negatives_to_descents() + targets_to_descents());
    tally.pairs += target_count_;
    find_output_rates(panels_.negatives.ids + negative_starts[0]);
    move_negatives(fetcher);
    move_samples(fetcher);
  }

 private:
  MINDVEC_STAGE void compose_inputs() {
    for (int i = 0; i < kPanelSamples; ++i) {
      float* const* const rows = panels_.inputs.rows + input_starts_[i];
      const int count = input_starts_[i + 1] - input_starts_[i];
      inputs_[i] = count == 1 ? rows[0] : count ? means_ + i * columns_ : zeros_;
      if (count < 2) continue;
      const float share = 1.f / count;
      for (int64_t column = 0; column < columns_; column += kRowMultiple) {
        Floats sum[kLineVectors] = {};
        for (int k = 0; k < count; ++k) {
          MINDVEC_UNROLL
          for (int v = 0; v < kLineVectors; ++v) sum[v] += load(rows[k] + column + v * kLanes);
        }
        MINDVEC_UNROLL
        for (int v = 0; v < kLineVectors; ++v) {
          store(inputs_[i] + column + v * kLanes, share * sum[v]);
        }
      }
    }
  }

  MINDVEC_STAGE void score(Fetcher& fetcher) {
    for (int i = 0; i < kPanelSamples; i += 4) {
      for (int j = 0; j < negative_count_; j += 3) {
        fetcher.some();
        score_tile(inputs_ + i, negatives_ + j, columns_,
                   negative_descents_ + j * kScoreStride + i);
      }
    }
    const float weight = float(panels_.negatives_a_pair) / negative_count_;
    for (int i = 0; i < kPanelSamples; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      weights_[i] = count * weight;
      if (!count) continue;
      kScoreTargets[count - 1](inputs_[i], panels_.targets.rows + first, columns_,
                               target_descents_ + first - target_starts_[0]);
    }
  }

  // Turns weighted scores into -dloss/dscore in place, and returns their losses.
  inline __attribute__((always_inline)) Floats to_descents(float* scores, float sign,
                                                           Floats weight) const {
    const auto objective = negative_sampling(load(scores), Floats{} + sign, step_.smoothing,
                                             [](Floats x) { return exp_of_negative(x); });
    store(scores, weight * objective.descent);
    return weight * (objective.loss_linear + log_from_one_to_two(objective.loss_factor));
  }

  // Also sums each row's and each column's |descent|.
  MINDVEC_STAGE Floats negatives_to_descents() {
    Floats loss{}, input_pulls[kSampleVectors] = {};
    for (int j = 0; j < negative_count_; ++j) {
      Floats pull{};
      MINDVEC_UNROLL
      for (int v = 0; v < kSampleVectors; ++v) {
        float* const scores = negative_descents_ + j * kScoreStride + v * kLanes;
        loss += to_descents(scores, -1, load(weights_ + v * kLanes));
        const Floats size = size_of(load(scores));
        input_pulls[v] += size;
        pull += size;
      }
      negative_rates_[j] = sum_of(pull);
    }
    for (int v = 0; v < kSampleVectors; ++v) store(input_pulls_ + v * kLanes, input_pulls[v]);
    return loss;
  }

  MINDVEC_STAGE Floats targets_to_descents() {
    Floats loss{};
    for (int first = 0; first < target_count_; first += kLanes) {
      const Floats weight = lane_numbers() + first < target_count_ ? Floats{} + 1 : Floats{};
      loss += to_descents(target_descents_ + first, 1, weight);
      store(target_pulls_ + first, size_of(load(target_descents_ + first)));
    }
    return loss;
  }

  // The sum of |descent| on the row, while the rates of its table are being found.
  float& pull_on(int32_t id) const { return pulls_[id & (kPullCounters - 1)]; }

  float rate_under(float pull) const {
    return __builtin_expect(step_.rate * pull > limit_, 0) ? limit_ / pull : step_.rate;
  }

  MINDVEC_STAGE void find_output_rates(const int32_t* negatives) {
    const int32_t* const targets = panels_.targets.ids + target_starts_[0];
    const int target_count = target_count_, negative_count = negative_count_;
    for (int j = 0; j < negative_count; ++j) pull_on(negatives[j]) += negative_rates_[j];
    for (int k = 0; k < target_count; ++k) pull_on(targets[k]) += target_pulls_[k];
    const float rate = step_.rate, most = kLargestPull / rate;
    bool is_crowded = false;
    for (int j = 0; j < negative_count; ++j)
      is_crowded |= (negative_rates_[j] = pull_on(negatives[j])) > most;
    for (int k = 0; k < target_count; ++k)
      is_crowded |= (target_steps_[k] = pull_on(targets[k])) > most;
    for (int j = 0; j < negative_count; ++j) pull_on(negatives[j]) = 0;
    for (int k = 0; k < target_count; ++k) pull_on(targets[k]) = 0;

    const float limit = limit_ =
        is_crowded ? kLargestPull * kShortRow / longest_row() : kLargestPull;
    for (int j = 0; j < negative_count; ++j) negative_rates_[j] = rate_under(negative_rates_[j]);
    for (int k = 0; k < target_count; k += kLanes) {
      const Floats pull = load(target_steps_ + k);
      const Floats own_rate = rate * pull > limit ? limit / pull : Floats{} + rate;
      store(target_steps_ + k, own_rate * load(target_descents_ + k));
    }
  }

  // The largest squared length among the inputs and the negatives, or kShortRow.
  float longest_row() const {
    float longest = kShortRow;
    for (int k = 0; k < kPanelSamples + negative_count_; ++k) {
      const float* const row = k < kPanelSamples ? inputs_[k] : negatives_[k - kPanelSamples];
      Floats squares{};
      for (int64_t at = 0; at < columns_; at += kLanes) squares += load(row + at) * load(row + at);
      const float length = sum_of(squares);
      longest = length > longest ? length : longest;
    }
    return longest;
  }

  MINDVEC_STAGE void move_negatives(Fetcher& fetcher) {
    const int64_t columns = columns_;
    for (int i = 0; i < kPanelSamples; i += 6) {
      float* const changes = changes_ + i * columns;
      mix<1, kScoreStride>(negative_descents_ + i, negatives_, negative_count_, columns, fetcher,
                           [=](int result, int64_t column, Floats sum) {
                             store(changes + result * columns + column, sum);
                           });
    }
    for (int j = 0; j < negative_count_; j += 6) {
      float* const* const rows = negatives_ + j;
      const float* const rates = negative_rates_ + j;
      mix<kScoreStride, 1>(negative_descents_ + j * kScoreStride, inputs_, kPanelSamples, columns,
                           fetcher, [=](int result, int64_t column, Floats sum) {
                             float* const place = rows[result] + column;
                             store(place, load(place) + rates[result] * sum);
                           });
    }
  }

  // Each row of a mean takes the whole change, as in word2vec and fastText.
  MINDVEC_STAGE void move_samples(Fetcher& fetcher) {
    const int32_t* const ids = panels_.inputs.ids;
    for (int i = 0; i < kPanelSamples; ++i) {
      const float* const pulls = target_pulls_ + target_starts_[i] - target_starts_[0];
      const float pull =
          input_pulls_[i] + sum_of_first(pulls, target_starts_[i + 1] - target_starts_[i]);
      for (int k = input_starts_[i]; k < input_starts_[i + 1]; ++k) pull_on(ids[k]) += pull;
    }
    for (int i = 0; i < kPanelSamples; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      const int at = first - target_starts_[0];
      float* const change = changes_ + i * columns_;
      fetcher.some();
      if (!count) continue;
      kMoveTargets[count - 1](inputs_[i], panels_.targets.rows + first, columns_,
                              target_descents_ + at, target_steps_ + at, change);
      for (int k = input_starts_[i]; k < input_starts_[i + 1]; ++k) {
        move_input(ids[k], panels_.inputs.rows[k], change, count);
      }
    }
    for (int k = input_starts_[0]; k < input_starts_[kPanelSamples]; ++k) pull_on(ids[k]) = 0;
  }

  void move_input(int32_t id, float* row, const float* change, int pairs) const {
    const float rate = rate_under(pull_on(id));
    const float strength = step_.anchors.strengths ? step_.anchors.strengths[id] : 0;
    if (strength == 0) return add_scaled(row, rate, change, columns_);
    const float* const start = step_.anchors.start + id * columns_;
    const float kept = share_kept(rate, strength * pairs);
    for (int64_t at = 0, columns = columns_; at < columns; at += kLanes) {
      const Floats anchor = load(start + at);
      store(row + at, anchor + kept * (load(row + at) - anchor + rate * load(change + at)));
    }
  }

  const Panels panels_;
  const PanelStep step_;
  const int64_t columns_;

  float* const pulls_;  // all zeros between uses
  float* const zeros_;
  float *const means_, *const changes_;  // [samples, columns]
  float* const negative_descents_;       // [negatives, kScoreStride]
  float* const negative_rates_;          // at first, their pulls

  const int32_t *input_starts_, *target_starts_;
  int target_count_, negative_count_;
  float* const* negatives_;
  float limit_;  // of a row's rate times its pull, in this panel
  float* inputs_[kPanelSamples];
  float weights_[kScoreStride] = {}, input_pulls_[kScoreStride];
  float target_descents_[kMostTargets + kRowMultiple] = {};
  float target_pulls_[kMostTargets + kRowMultiple] = {}, target_steps_[kMostTargets] = {};
};

}  // namespace

void MINDVEC_PANEL_UPDATE(const Panels& panels, const PanelStep& step, Tally& tally) {
  Panel panel(panels, step);
  for (int64_t at = 0; at < panels.count; ++at) panel.train(at, tally);
}

}  // namespace mindvec
