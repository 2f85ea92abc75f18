#pragma once

#include "common/mindvec.h"

namespace mindvec {

// A panel is this many samples that share their negatives.
constexpr int kPanelSamples = 24;

// A panel's negatives are a multiple of this, the height of a register tile.
constexpr int kNegativeMultiple = 6;

// In one panel, a row's rate times its sum of |dloss/dscore| is at most this. Rows whose ids are
// equal modulo kPullCounters share a sum, which can only overstate it.
constexpr float kLargestPull = 0.75;
constexpr int kPullCounters = 4096;

// A panel in which an output row is pulled harder than that is crowded. A step moves a score by its
// size times a squared length, so there the limit also falls with the rows' squared length, from
// this one on. Else they would swing ever longer.
constexpr float kShortRow = 32;

// A panel's multiplicity is the largest weight with which any two rows meet in it: the copies of a
// pair, or a negative's weight summed over the copies of a center. One step can move their score by
// the rate times that weight times a squared length. Where that is above kLargestScoreChange the
// pairs are trained one at a time (pair_update.h). Lengths are measured only between these two
// multiplicities: prose seldom passes the first, and past the second no rows stay short enough.
constexpr int kHarmlessMultiplicity = 5, kHighestMultiplicity = 16;
constexpr float kLargestScoreChange = 12;

// Rows are prefetched this many at a time, so `upcoming` may be read that far past its end.
constexpr int kFetchedTogether = 5;

// The bytes of a table's row, in either number format.
using Row = char*;

// Rows of a table in the order of their use. Group g has the places [starts[g], starts[g + 1]).
struct RowList {
  const int32_t* ids;
  const Row* rows;
  const int32_t* starts;
};

// A sample's input is the mean of its input rows. It is scored against its targets, and against all
// of its panel's negatives, which together weigh as much as `negatives_per_pair` for each target.
struct Panels {
  RowList inputs, targets;  // a group for each sample; the last panel is filled with empty ones
  RowList negatives;        // a group for each panel
  RowList upcoming;         // a group for each panel: what to fetch while it is trained
  const int32_t* multiplicities;  // for each panel
  int64_t count;
  int most_inputs, most_negatives;  // of a panel
  int negatives_per_pair;
};

struct PanelStep {
  int64_t row_bytes;
  int64_t fixed_one;  // as in Method
  float score_unit;   // turns a product of two rows into a score
  float rate;
  float smoothing;
  Anchors anchors;
  float* scratch;  // panel_scratch_floats() of them on a cache line; zeros at first
};

constexpr int kScoreStride = (kPanelSamples + kRowMultiple - 1) / kRowMultiple * kRowMultiple;

static inline int64_t panel_scratch_floats(const Panels& panels, int64_t row_bytes) {
  return kPullCounters + (2 * kPanelSamples + 1) * row_bytes / sizeof(float) +
         2 * ((kScoreStride + 1) * panels.most_negatives + panels.most_inputs + 2 * kRowMultiple);
}

// Takes one gradient step for each panel, and adds the loss and the pairs to `tally`.
using PanelUpdate = void(const Panels& panels, const PanelStep& step, Tally& tally);

// panel_update.cc, compiled once for each instruction set.
PanelUpdate panel_update_vnni, panel_update_avx512, panel_update_avx2, panel_update_baseline;

}  // namespace mindvec
