// The update for a panel of bands. It is the update of panel_update.cc, but the targets are part of
// the dense products too. A band's outputs Y are its own targets, and then the panel's negatives:
//
//   S = Y X^T      G = -weight * dloss/dS      dX = G^T Y      Y += rate * G X
//
// S and G have a column for each of the panel's centers. Their first rows belong to the targets of
// each column's own band, and every later row to one negative. S is computed from the tables' 16
// bits, and the other two products from bytes (byte_products.h).
#include "cpu/band_update.h"

#include <initializer_list>

#include "cpu/byte_products.h"
#include "cpu/gradients.h"

namespace mindvec {
namespace {

// Scores two outputs against a band's inputs.
MINDVEC_INLINE void score_band(const Row* inputs, const Row* outputs, int64_t bytes,
                               float* scores) {
  Ints first[kBandCenters] = {}, second[kBandCenters] = {};
  int64_t at = 0;
  do {
    MINDVEC_UNROLL
    for (int v = 0; v < kLineVectors; ++v, at += kVectorBytes) {
      const Shorts one = load_once<Int16>(outputs[0] + at);
      const Shorts other = load_once<Int16>(outputs[1] + at);
      MINDVEC_UNROLL
      for (int i = 0; i < kBandCenters; ++i) {
        const Shorts input = load_once<Int16>(inputs[i] + at);
        first[i] = Int16::plus_dot(first[i], input, one);
        second[i] = Int16::plus_dot(second[i], input, other);
      }
    }
  } while (at < bytes);
  const Ints rest[] = {first[4], first[5], second[4], second[5]};
  const Quad last = four_scores_of<Int16>(rest);
  store(scores, four_scores_of<Int16>(first));
  store(scores + kScoreStride, four_scores_of<Int16>(second));
  scores[4] = last[0], scores[5] = last[1];
  scores[kScoreStride + 4] = last[2], scores[kScoreStride + 5] = last[3];
}

class BandPanel {
 public:
  BandPanel(const BandPanels& panels, const PanelOptions& options)
      : panels_(panels),
        options_(options),
        bytes_(options.row_bytes),
        band_targets_(panels.band_targets),
        negatives_at_(kTargetsAt + kPanelBands * band_targets_),
        byte_step_(panels.byte_step),
        counters_(options.scratch),
        byte_pairs_(reinterpret_cast<Row>(counters_ + kLoadCounters)),
        coefficients_(reinterpret_cast<float*>(pairs_from(negatives_at_ + panels.max_negatives))),
        input_weights_(coefficients_ + kScoreStride * (band_targets_ + panels.max_negatives)),
        loads_(input_weights_ + kScoreStride * (band_targets_ + panels.max_negatives)),
        scales_(loads_ + negatives_at_ + panels.max_negatives + kRowMultiple) {
    // Wide vectors read beyond a panel's centers, where an earlier span's bytes could look like
    // NaN.
    __builtin_memset(coefficients_, 0, (input_weights_ - coefficients_) * sizeof(float));
  }

  // Adds the panel's loss to `loss`, and the weights of its pairs to `pairs`.
  void train(int panel, double& loss, double& pairs) {
    inputs_ = group_of(panels_.inputs, panel);
    targets_ = group_of(panels_.targets, panel);
    negatives_ = group_of(panels_.negatives, panel);
    const Group upcoming = group_of(panels_.upcoming, panel);
    const int tiles = kPanelBands * (band_targets_ + negatives_.count) / 2;
    const int moves =
        kPanelBands + targets_.count / kTargetMultiple + negatives_.count / kNegativeMultiple;
    Prefetcher prefetcher(upcoming.rows, upcoming.count, bytes_,
                          tiles + negatives_.count + moves * (bytes_ / (2 * kVectorBytes)));
    score(prefetcher);
    Floats weights{};
    const Floats of_targets =
        targets_to_coefficients(panels_.partners + panel * kPanelWindows, weights);
    loss += sum_of(of_targets + negatives_to_coefficients(prefetcher));
    pairs += sum_of(weights);
    find_scales();
    find_weights();
    round_rows();
    uint32_t seed = panel;
    for (int j = 0; j < negatives_.count; ++j) seed = 33 * seed + negatives_.ids[j];
    Shorts noise = Int16::noise(seed);
    move_negatives(noise, prefetcher);
    move_targets(noise, prefetcher);
    move_inputs(noise, prefetcher);
  }

 private:
  // The lists of loads, scales and bytes hold the inputs, then the targets and then the negatives.
  static constexpr int kTargetsAt = kPanelWindows;

  struct Group {
    const int32_t* ids;
    const Row* rows;
    int count;
  };

  static Group group_of(const RowList& list, int panel) {
    const int first = list.starts[panel];
    return {list.ids ? list.ids + first : nullptr, list.rows + first,
            list.starts[panel + 1] - first};
  }

  Row pairs_from(int place) const { return byte_pairs_ + place / 2 * bytes_; }

  MINDVEC_STAGE void score(Prefetcher& prefetcher) {
    const int64_t bytes = bytes_;
    const int targets = band_targets_, outputs = targets + negatives_.count;
    for (int band = 0; band < kPanelBands; ++band) {
      const int i = band * kBandCenters;
      for (int j = 0; j < outputs; j += 2) {
        const Row* const rows =
            j < targets ? targets_.rows + band * targets + j : negatives_.rows + j - targets;
        prefetcher.advance();
        score_band(inputs_.rows + i, rows, bytes, coefficients_ + j * kScoreStride + i);
      }
    }
  }

  // Turns the targets' rows of S into G, starts the inputs' loads, and returns the losses.
  MINDVEC_STAGE Floats targets_to_coefficients(const int32_t* partners, Floats& all_weights) {
    Floats loss{};
    for (int i = 0; i < kPanelWindows; i += kLanes) {
      const Ints own = lane_numbers() + i < kPanelWindows ? load<Ints>(partners + i) : Ints{};
      Floats weights{}, loads{};
      for (int k = 0; k < band_targets_; ++k) {
        const int at = k * kScoreStride + i;
        const Floats weight = (own & 1 << k) != 0 ? load(panels_.pair_weights + at) : Floats{};
        loss += to_coefficients(coefficients_ + at, Floats{} + 1, weight, options_);
        weights += weight, loads += load(coefficients_ + at);
      }
      all_weights += weights;
      store(negative_shares_ + i, weights * (float(panels_.negatives_per_pair) / negatives_.count));
      store(input_loads_ + i, loads);
    }
    return loss;
  }

  MINDVEC_STAGE Floats negatives_to_coefficients(Prefetcher& prefetcher) {
    return shared_negatives_to_coefficients(coefficients_ + band_targets_ * kScoreStride,
                                            negatives_.count, negative_shares_, options_,
                                            prefetcher, input_loads_, loads_ + negatives_at_);
  }

  // Sets `sums` to the summed load of all uses of each row, and returns the largest.
  template <int kGroups>
  float sum_loads(const Group (&groups)[kGroups], const float* loads, float* sums) const {
    float *const counters = counters_, heaviest = 0;
    const auto for_each = [&](auto visit) {
      MINDVEC_UNROLL
      for (int g = 0, at = 0; g < kGroups; at += groups[g++].count) {
#pragma GCC unroll 2
        for (int k = 0; k < groups[g].count; ++k)
          visit(counters[groups[g].ids[k] & (kLoadCounters - 1)], at + k);
      }
    };
    for_each([&](float& counter, int at) { counter += loads[at]; });
    for_each([&](float& counter, int at) {
      sums[at] = counter;
      heaviest = counter > heaviest ? counter : heaviest;
    });
    for_each([&](float& counter, int) { counter = 0; });
    return heaviest;
  }

  // Sets each row's scale to its capped rate times its load, and replaces the load by the factor
  // that turns its coefficients into weights.
  MINDVEC_STAGE void find_scales() {
    float *const loads = loads_, *const sums = scales_;
    __builtin_memcpy(loads, input_loads_, kPanelWindows * sizeof(float));
    for (int band = 0, at = kTargetsAt; band < kPanelBands; ++band) {
      for (int k = 0; k < band_targets_; ++k) {
        const float* const own = coefficients_ + k * kScoreStride + band * kBandCenters;
        loads[at++] = (own[0] + own[1]) + (own[2] + own[3]) + (own[4] + own[5]);
      }
    }
    sum_loads({inputs_}, loads, sums);
    const float heaviest = sum_loads({targets_, negatives_}, loads + kTargetsAt, sums + kTargetsAt);
    float limit = kMaxRateTimesLoad;
    if (options_.rate * heaviest > limit) {
      float longest = kShortRow;
      for (const Group& group : {inputs_, targets_, negatives_})
        longest = longest_of<Int16>(group.rows, group.count, options_, longest);
      limit *= kShortRow / longest;
    }
    const int outputs = band_targets_ + negatives_.count;
    const float whole = whole_weight_for(outputs > kPanelWindows ? outputs : kPanelWindows);
    for (int at = 0; at < negatives_at_ + negatives_.count; at += kLanes) {
      const Floats divisors = load(loads + at) + 1e-20f;
      const Floats scales = capped_rates(options_.rate, load(sums + at), limit) * divisors;
      // Weights have no sign, so a negative's scale carries that of its coefficients.
      const Floats signs = lane_numbers() + at < negatives_at_ ? Floats{} + 1 : Floats{} - 1;
      store(scales_ + at, Int16::to_scales(scales * signs * (byte_step_ / whole)));
      store(loads + at, whole / divisors);
    }
  }

  // The inputs' weights pair two rows of G. The outputs' weights pair two of its columns, in place.
  MINDVEC_STAGE void find_weights() {
    const int targets = band_targets_, outputs = targets + negatives_.count;
    for (int j = 0; j < outputs; j += 2) {
      MINDVEC_UNROLL
      for (int i = 0; i < kPanelWindows; i += kLanes) {
        const float* const own = coefficients_ + j * kScoreStride + i;
        const Floats factors = load(loads_ + i);
        const Bits first = to_bytes(abs_of(load(own)) * factors);
        const Bits second = to_bytes(abs_of(load(own + kScoreStride)) * factors);
        store(input_weights_ + j / 2 * kScoreStride + i, weight_pairs(first, second));
      }
    }
    const auto in_pairs = [](float* own, Floats factors) {
      const Bits weights = to_bytes(abs_of(load(own)) * factors);
      store(own, weight_pairs(weights, next_lanes(weights)));
    };
    for (int k = 0; k < targets; ++k) {
      const float* const own = loads_ + kTargetsAt + k;
      MINDVEC_UNROLL
      for (int i = 0; i < kPanelWindows; i += kLanes) {
        Floats factors{};
        MINDVEC_UNROLL
        for (int band = i / kBandCenters; band < kPanelBands; ++band) {
          if (band * kBandCenters >= i + kLanes) break;
          const auto is_reached = lane_numbers() + i >= band * kBandCenters;
          factors = is_reached ? own[band * targets] - Floats{} : factors;
        }
        in_pairs(coefficients_ + k * kScoreStride + i, factors);
      }
    }
    for (int j = targets; j < outputs; ++j) {
      const Floats factors = loads_[negatives_at_ + j - targets] - Floats{};
      MINDVEC_UNROLL
      for (int i = 0; i < kPanelWindows; i += kLanes)
        in_pairs(coefficients_ + j * kScoreStride + i, factors);
    }
  }

  // In the inputs' changes, the negatives' bytes carry the sign of their coefficients.
  MINDVEC_STAGE void round_rows() {
    const int64_t bytes = bytes_;
    Row pairs = byte_pairs_;
    const auto round = [&](const Group& group, int sign) {
      const int16_t each = sign * 32768 / byte_step_;
      const Shorts factor = Shorts{} + each;
      for (int k = 0; k < group.count; k += 2, pairs += bytes)
        write_byte_pairs(group.rows[k], group.rows[k + 1], factor, bytes, pairs);
    };
    round(inputs_, 1), round(targets_, 1), round(negatives_, -1);
  }

  MINDVEC_STAGE void move_negatives(Shorts& noise, Prefetcher& prefetcher) {
    for (int j = 0; j < negatives_.count; j += kNegativeMultiple) {
      const float* const weights = coefficients_ + (band_targets_ + j) * kScoreStride;
      const Terms terms[] = {{byte_pairs_, weights, kPanelWindows / 2}};
      move_by_bytes<kNegativeMultiple, kScoreStride, 2>(
          negatives_.rows + j, scales_ + negatives_at_ + j, terms, bytes_, noise, prefetcher);
    }
  }

  MINDVEC_STAGE void move_targets(Shorts& noise, Prefetcher& prefetcher) {
    for (int i = 0, at = 0; i < kPanelWindows; i += kBandCenters) {
      for (int k = 0; k < band_targets_; k += kTargetMultiple, at += kTargetMultiple) {
        const float* const weights = coefficients_ + k * kScoreStride + i;
        const Terms terms[] = {{pairs_from(i), weights, kBandCenters / 2}};
        move_by_bytes<kTargetMultiple, kScoreStride, 2>(
            targets_.rows + at, scales_ + kTargetsAt + at, terms, bytes_, noise, prefetcher);
      }
    }
  }

  MINDVEC_STAGE void move_inputs(Shorts& noise, Prefetcher& prefetcher) {
    const int pairs = band_targets_ / 2;
    for (int band = 0; band < kPanelBands; ++band) {
      const int i = band * kBandCenters;
      const Terms terms[] = {
          {pairs_from(kTargetsAt + band * band_targets_), input_weights_ + i, pairs},
          {pairs_from(negatives_at_), input_weights_ + pairs * kScoreStride + i,
           negatives_.count / 2}};
      move_by_bytes<kBandCenters, 1, kScoreStride>(inputs_.rows + i, scales_ + i, terms, bytes_,
                                                   noise, prefetcher);
    }
  }

  const BandPanels panels_;
  const PanelOptions options_;
  const int64_t bytes_;  // of a row
  const int band_targets_, negatives_at_, byte_step_;

  float* const counters_;  // the summed loads of equal ids; all zeros between uses
  const Row byte_pairs_;   // a row for each two uses of a row
  float *const coefficients_, *const input_weights_;  // [outputs, kScoreStride]
  float *const loads_, *const scales_;                // for each use of a row

  Group inputs_, targets_, negatives_;
  float negative_shares_[kScoreStride], input_loads_[kScoreStride];
};

}  // namespace

void MINDVEC_BUILD_OF(band_update)(const BandPanels& panels, const PanelOptions& options,
                                   Tally& tally) {
  BandPanel panel(panels, options);
  double pairs = 0;
  for (int at = 0; at < panels.count; ++at) panel.train(at, tally.loss, pairs);
  tally.pairs += __builtin_round(pairs);
}

}  // namespace mindvec
