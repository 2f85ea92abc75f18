#pragma once

#include "cpu/panel_update.h"

namespace mindvec {

// A deeper Huffman tree would take over 10^13 tokens.
constexpr int kMaxDepth = 64;

// Rows are prefetched this many places ahead, so each list ends in that many spare, valid rows.
constexpr int kPathRowsAhead = 24;

// An update moves a node's scores by up to the rate times the summed squared lengths of its inputs.
// The logistic loss curves by up to 1/4, so beyond this the node would swing ever wider.
constexpr float kMaxRateTimesSquares = 8;

// Hierarchical softmax. An update scores some inputs against the inner nodes on one word's path.
struct Paths {
  RowList inputs;          // a group for each update
  const int32_t* windows;  // for each update: its group of `nodes`
  RowList nodes;           // a group for each window: its center's path
  const float* signs;      // for each place of `nodes`: 1 or -1, by the branch that is taken there
  int count;               // of updates
  bool averages_inputs;    // whether a group is one input, its mean, or up to kMaxContexts inputs
};

struct PathOptions {
  int64_t row_bytes;
  float rate;
  Anchors anchors;
  Row scratch;  // two rows
};

// Takes one update after another, and adds the loss and the pairs to `tally`.
using PathUpdate = void(const Paths& paths, const PathOptions& options, Tally& tally);

// path_update.cc, compiled once for each instruction set.
PathUpdate path_update_vnni, path_update_avx512, path_update_avx2, path_update_baseline;

}  // namespace mindvec
