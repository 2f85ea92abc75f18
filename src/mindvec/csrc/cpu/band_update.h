#pragma once

#include "cpu/panel_update.h"

namespace mindvec {

// A band is this many consecutive centers. Its targets are the same tokens and a margin of tokens
// on either side. Their number is a multiple of kTargetMultiple, the height of a register tile.
constexpr int kBandCenters = 6, kPanelBands = kPanelWindows / kBandCenters;
constexpr int kTargetMultiple = 4, kMaxBandTargets = 20;

// The rows of a span's panels, one panel after another.
struct BandPanels {
  RowList inputs, targets, negatives;  // a group for each panel
  RowList upcoming;           // a group for each panel: the rows to prefetch while it is trained
  const int32_t* partners;    // for each center: bit k is set if its band's target k is on its line
  const float* pair_weights;  // [targets of a band, kScoreStride], for each center of a panel
  int count;
  int band_targets;
  int max_negatives;  // of a panel
  int negatives_per_pair;
  int byte_step;  // the units of a table's values that one unit of a byte stands for
};

static inline int64_t band_scratch_floats(const BandPanels& panels, int64_t row_bytes) {
  const int outputs = panels.band_targets + panels.max_negatives;
  const int rows = kPanelWindows + kPanelBands * panels.band_targets + panels.max_negatives;
  return kLoadCounters + rows * row_bytes / sizeof(float) + 2 * kScoreStride * outputs +
         2 * (rows + kRowMultiple);
}

// Updates tables in fixed point for each panel, and adds the loss and the pairs to `tally`.
using BandUpdate = void(const BandPanels& panels, const PanelOptions& options, Tally& tally);

// band_update.cc, compiled once for each instruction set.
BandUpdate band_update_vnni, band_update_avx512, band_update_avx2, band_update_baseline;

}  // namespace mindvec
