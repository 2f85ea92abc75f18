// The update for one panel. With X the inputs of its windows and Y the rows of its negatives,
// most of the work is three dense matrix products:
//
//   S = Y X^T      G = -weight * dloss/dS      dX = G^T Y      Y += rate * G X
//
// Then one window after another updates its few targets and its input rows.
//
// The entries of G are the coefficients, and a row's load is the sum of its |coefficients|. A row's
// change is summed with the weights coefficient / load. So the change is a mean of rows, which
// fixed point can always hold. The update adds the change times a scale, which is rate * load.
#include "cpu/panel_update.h"

#include "cpu/pair_update.h"

namespace mindvec {
namespace {

constexpr int kTargetVectors = (kMaxContexts + kLanes - 1) / kLanes;

template <typename Format>
class Panel {
 public:
  Panel(const Panels& panels, const PanelOptions& options)
      : panels_(panels),
        options_(options),
        bytes_(options.row_bytes),
        loads_(options.scratch),
        zeros_(reinterpret_cast<Row>(loads_ + kLoadCounters)),
        means_(zeros_ + bytes_),
        changes_(means_ + kPanelWindows * bytes_),
        negative_coefficients_(reinterpret_cast<float*>(changes_ + kPanelWindows * bytes_)),
        window_weights_(negative_coefficients_ + kScoreStride * panels.max_negatives),
        negative_loads_(window_weights_ + kScoreStride * panels.max_negatives),
        negative_scales_(negative_loads_ + panels.max_negatives + kRowMultiple),
        input_scales_(negative_scales_ + panels.max_negatives + kRowMultiple),
        pair_trainer_(panels_, options_, means_, changes_) {}

  void train(int64_t panel, Tally& tally) {
    target_starts_ = panels_.targets.starts + panel * kPanelWindows;
    target_count_ = target_starts_[kPanelWindows] - target_starts_[0];
    const int32_t* const negative_starts = panels_.negatives.starts + panel;
    negatives_ = panels_.negatives.rows + negative_starts[0];
    negative_count_ = negative_starts[1] - negative_starts[0];
    uint32_t seed = panel;
    for (int j = 0; j < negative_count_; ++j)
      seed = 33 * seed + panels_.negatives.ids[negative_starts[0] + j];
    compose_inputs(panel);
    if (would_overshoot(panels_.multiplicities[panel]))
      return pair_trainer_.train(panel, seed, tally);

    const int32_t* const upcoming = panels_.upcoming.starts + panel;
    const int mixes = (kPanelWindows + negative_count_) / 6 * (bytes_ / (2 * kVectorBytes));
    const int tiles = kPanelWindows / 4 * negative_count_ / Format::kScoredOutputs;
    Prefetcher prefetcher(panels_.upcoming.rows + upcoming[0], upcoming[1] - upcoming[0], bytes_,
                          mixes + tiles + 2 * kPanelWindows + negative_count_);

    score(prefetcher);
    tally.loss += sum_of(negatives_to_coefficients(prefetcher) + targets_to_coefficients());
    tally.pairs += target_count_;
    find_output_scales(panels_.negatives.ids + negative_starts[0]);
    find_input_scales();
    find_weights();
    move_negatives(prefetcher, seed);
    move_windows(prefetcher, seed);
  }

 private:
  using Vector = typename Format::Vector;

  MINDVEC_STAGE void compose_inputs(int64_t panel) {
    input_starts_ = panels_.inputs.starts + panel * kPanelWindows;
    for (int i = 0; i < kPanelWindows; ++i) {
      const Row* const rows = panels_.inputs.rows + input_starts_[i];
      const int count = input_starts_[i + 1] - input_starts_[i];
      const bool is_mean = count > 1 || (count && panels_.input_weights);
      inputs_[i] = is_mean ? means_ + i * bytes_ : count ? rows[0] : zeros_;
      if (is_mean) mean_of_inputs<Format>(panels_, input_starts_[i], count, bytes_, inputs_[i]);
    }
  }

  bool would_overshoot(int multiplicity) const {
    if (multiplicity <= kHarmlessMultiplicity) return false;
    return multiplicity > kHighestMultiplicity ||
           options_.rate * multiplicity * longest_row() > kLargestScoreChange;
  }

  MINDVEC_STAGE void score(Prefetcher& prefetcher) {
    const int64_t bytes = bytes_;
    for (int i = 0; i < kPanelWindows; i += 4) {
      for (int j = 0; j < negative_count_; j += Format::kScoredOutputs) {
        prefetcher.advance();
        score_tile<Format>(inputs_ + i, negatives_ + j, bytes,
                           negative_coefficients_ + j * kScoreStride + i);
      }
    }
    const float weight = float(panels_.negatives_per_pair) / negative_count_;
    for (int i = 0; i < kPanelWindows; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      negative_shares_[i] = count * weight;
      prefetcher.advance();
      if (!count) continue;
      kScoreTargets<Format>[count - 1](inputs_[i], panels_.targets.rows + first, bytes,
                                       target_coefficients_ + first - target_starts_[0]);
    }
  }

  MINDVEC_STAGE Floats negatives_to_coefficients(Prefetcher& prefetcher) {
    for (float& window_load : window_loads_) window_load = 0;
    return shared_negatives_to_coefficients(negative_coefficients_, negative_count_,
                                            negative_shares_, options_, prefetcher, window_loads_,
                                            negative_loads_);
  }

  MINDVEC_STAGE Floats targets_to_coefficients() {
    Floats loss{};
    for (int first = 0; first < target_count_; first += kLanes) {
      const Floats weight = lane_numbers() + first < target_count_ ? Floats{} + 1 : Floats{};
      loss += to_coefficients(target_coefficients_ + first, Floats{} + 1, weight, options_);
      store(target_loads_ + first, abs_of(load(target_coefficients_ + first)));
    }
    return loss;
  }

  // The summed load of all uses of a row, valid while the scales for its table are computed.
  float& load_on(int32_t id) const { return loads_[id & (kLoadCounters - 1)]; }

  MINDVEC_STAGE void find_output_scales(const int32_t* negatives) {
    const int32_t* const targets = panels_.targets.ids + target_starts_[0];
    const int target_count = target_count_, negative_count = negative_count_;
    float heaviest = 0;
    const auto add = [&](int32_t id, float row_load) {
      const float sum = load_on(id) += row_load;
      heaviest = sum > heaviest ? sum : heaviest;
    };
    for (int j = 0; j < negative_count; ++j) add(negatives[j], negative_loads_[j]);
    for (int k = 0; k < target_count; ++k) add(targets[k], target_loads_[k]);
    const bool is_crowded = options_.rate * heaviest > kMaxRateTimesLoad;
    if (is_crowded) {
      for (int j = 0; j < negative_count; ++j) negative_scales_[j] = load_on(negatives[j]);
      for (int k = 0; k < target_count; ++k) target_scales_[k] = load_on(targets[k]);
    }
    for (int j = 0; j < negative_count; ++j) load_on(negatives[j]) = 0;
    for (int k = 0; k < target_count; ++k) load_on(targets[k]) = 0;

    limit_ =
        is_crowded ? kMaxRateTimesLoad * kShortRow / longest_row(kShortRow) : kMaxRateTimesLoad;
    const auto rates = [&](const float* loads) {
      return is_crowded ? capped_rates(options_.rate, load(loads), limit_)
                        : Floats{} + options_.rate;
    };
    for (int j = 0; j < negative_count; j += kLanes) {
      const Floats scales = rates(negative_scales_ + j) * divisor_for(load(negative_loads_ + j));
      store(negative_scales_ + j, Format::to_scales(scales));
    }
    for (int k = 0; k < target_count; k += kLanes) {
      const Floats scales = rates(target_scales_ + k) * load(target_coefficients_ + k);
      store(target_scales_ + k, Format::to_scales(scales));
    }
  }

  // Returns the largest squared length among the inputs and the outputs, or `longest` if that is
  // larger.
  float longest_row(float longest = 0) const {
    const Row* const targets = panels_.targets.rows + target_starts_[0];
    longest = longest_of<Format>(inputs_, kPanelWindows, options_, longest);
    longest = longest_of<Format>(negatives_, negative_count_, options_, longest);
    return longest_of<Format>(targets, target_count_, options_, longest);
  }

  MINDVEC_STAGE void find_input_scales() {
    for (int i = 0; i < kPanelWindows; ++i) {
      const float* const loads = target_loads_ + target_starts_[i] - target_starts_[0];
      window_loads_[i] += sum_of_first(loads, target_starts_[i + 1] - target_starts_[i]);
    }
    const int32_t* const ids = panels_.inputs.ids + input_starts_[0];
    const int count = input_starts_[kPanelWindows] - input_starts_[0];
    float* const own_loads = input_scales_ + count + kRowMultiple;
    for (int i = 0, k = 0; i < kPanelWindows; ++i) {
      const float row_load = window_loads_[i];
      for (const int end = input_starts_[i + 1] - input_starts_[0]; k < end; ++k) {
        load_on(ids[k]) += own_loads[k] = row_load;
      }
    }
    for (int k = 0; k < count; ++k) input_scales_[k] = load_on(ids[k]);
    for (int k = 0; k < count; ++k) load_on(ids[k]) = 0;
    for (int k = 0; k < count; k += kLanes) {
      const Floats rates = capped_rates(options_.rate, load(input_scales_ + k), limit_);
      const Floats scales = rates * divisor_for(load(own_loads + k));
      store(input_scales_ + k, Format::to_scales(scales));
    }
  }

  // Divides the coefficients by the windows' loads, and then in place by the negatives' loads.
  MINDVEC_STAGE void find_weights() {
    float inverses[kWindowVectors * kLanes];
    for (int i = 0; i < kPanelWindows; i += kLanes)
      store(inverses + i, 1 / divisor_for(load(window_loads_ + i)));
    for (int j = 0; j < negative_count_; ++j) {
      const float inverse = 1 / divisor_for(negative_loads_[j]);
      MINDVEC_UNROLL
      for (int i = 0; i < kPanelWindows; i += kLanes) {
        const int at = j * kScoreStride + i;
        const Floats coefficients = load(negative_coefficients_ + at);
        store(window_weights_ + at, Format::to_weights(coefficients * load(inverses + i)));
        store(negative_coefficients_ + at, Format::to_weights(coefficients * inverse));
      }
    }
    for (int i = 0; i < kPanelWindows; ++i) {
      const int first = target_starts_[i] - target_starts_[0];
      MINDVEC_UNROLL
      for (int k = first; k < first + kTargetVectors * kLanes; k += kLanes) {
        store(target_weights_ + k,
              Format::to_weights(load(target_coefficients_ + k) * inverses[i]));
      }
    }
  }

  MINDVEC_STAGE void move_negatives(Prefetcher& prefetcher, uint32_t seed) {
    Vector noise = Format::noise(seed - 1);
    const int64_t bytes = bytes_;
    for (int i = 0; i < kPanelWindows; i += 6) {
      const Row changes = changes_ + i * bytes;
      mix<Format, 1, kScoreStride>(
          window_weights_ + i, negatives_, negative_count_, bytes, prefetcher,
          [=](int result, int64_t at, Vector sum) { store(changes + result * bytes + at, sum); });
    }
    for (int j = 0; j < negative_count_; j += 6) {
      const Row* const rows = negatives_ + j;
      const float* const scales = negative_scales_ + j;
      mix<Format, kScoreStride, 1>(
          negative_coefficients_ + j * kScoreStride, inputs_, kPanelWindows, bytes, prefetcher,
          [=, &noise](int result, int64_t at, Vector sum) {
            const Row place = rows[result] + at;
            store(place,
                  Format::moved(load<Vector>(place), Format::scale(scales + result, noise), sum));
          });
    }
  }

  // Each row of a mean takes the whole change, as in word2vec and fastText.
  MINDVEC_STAGE void move_windows(Prefetcher& prefetcher, uint32_t seed) {
    for (int i = 0; i < kPanelWindows; ++i) {
      const int first = target_starts_[i], count = target_starts_[i + 1] - first;
      const int at = first - target_starts_[0];
      const Row change = changes_ + i * bytes_;
      prefetcher.advance();
      if (!count) continue;
      const Vector noise = Format::noise(seed + i);
      kMoveTargets<Format>[count - 1](inputs_[i], panels_.targets.rows + first, bytes_,
                                      target_weights_ + at, target_scales_ + at, noise, change);
      const int input = input_starts_[i];
      if (!Format::kIsFixedPoint && options_.anchors.strengths) {
        for (int k = input; k < input_starts_[i + 1]; ++k) {
          const float weight = input_scales_[k - input_starts_[0]];
          move_anchored(panels_.inputs.rows[k], panels_.inputs.ids[k], weight, change,
                        weight / divisor_for(window_loads_[i]), count, options_);
        }
      } else {
        move_rows<Format>(panels_.inputs.rows + input, input_starts_[i + 1] - input,
                          input_scales_ + input - input_starts_[0], bytes_, noise, change);
      }
    }
  }

  const Panels panels_;
  const PanelOptions options_;
  const int64_t bytes_;  // of a row

  float* const loads_;  // all zeros between uses
  const Row zeros_;
  const Row means_, changes_;                                   // a row for each window
  float *const negative_coefficients_, *const window_weights_;  // [negatives, kScoreStride]
  float *const negative_loads_, *const negative_scales_, *const input_scales_;
  PairTrainer<Format> pair_trainer_;

  const int32_t *input_starts_, *target_starts_;
  int target_count_, negative_count_;
  const Row* negatives_;
  float limit_;  // the cap on a row's rate times its load, in this panel
  Row inputs_[kPanelWindows];
  float negative_shares_[kScoreStride] = {}, window_loads_[kScoreStride];
  using ForEachTarget = float[kMaxPanelContexts + kRowMultiple];
  ForEachTarget target_coefficients_ = {}, target_loads_ = {}, target_weights_, target_scales_ = {};
};

template <typename Format>
void train_panels(const Panels& panels, const PanelOptions& options, Tally& tally) {
  Panel<Format> panel(panels, options);
  for (int at = panels.first; at < panels.end; ++at) panel.train(at, tally);
}

}  // namespace

void MINDVEC_BUILD_OF(panel_update)(const Panels& panels, const PanelOptions& options,
                                    Tally& tally) {
  (options.fixed_one ? train_panels<Int16> : train_panels<Float32>)(panels, options, tally);
}

}  // namespace mindvec
