// Skip-gram's pairs, trained as bands.
//
// A window that reaches 1 to w places at random holds a pair at distance d with probability
// (w + 1 - d) / w. A band draws no reach. Its six consecutive centers meet all of its targets in
// one small dense product, which reads and writes each row once, and a pair's weight stands for
// that probability. The band's margins are narrower than a window, so a distant pair lies within it
// only at some of the band's random offsets. Such a pair weighs more in proportion. The expected
// gradient is then that of the windows, and its variance is lower.
#pragma once

#include <vector>

#include "cpu/band_update.h"
#include "cpu/buffers.h"
#include "sampler/sampler.h"

namespace mindvec {

// Returns the number of a band's targets. Bands are possible up to kMaxBandTargets.
int band_targets_for(int window);

// Cuts a span into panels of bands and draws their negatives. Each thread has its own BandMaker.
class BandMaker {
 public:
  BandMaker(const Tables& tables, const Sampling& sampling, const Method& method);

  // Returns false if the span's tokens repeat too much for bands. `key` seeds the draws.
  bool make(const KeptTokens& kept, uint64_t key, int noise_part);

  void train(BandUpdate* update, float rate, Tally& tally);

  // The rows are the tables' own, unless a caller points them elsewhere before training.
  RowBuffer inputs, targets, negatives;

 private:
  void list_words(const KeptTokens& kept, int offset);
  void deal_bands();
  float find_partners(int first, int32_t* partners) const;
  bool has_many_repeats() const;
  void list_upcoming();

  const Tables tables_;
  const Sampling sampling_;
  const Method method_;
  const int64_t row_bytes_;
  const int band_targets_, margin_;
  float pair_weights_[kMaxBandTargets][kScoreStride] = {};
  float weight_before_[kBandCenters][kMaxBandTargets + 1] = {};  // of a center's earlier targets

  std::vector<int32_t> words_, lines_;  // in the order of the text
  int first_center_ = 0, end_of_centers_ = 0;

  int panel_count_ = 0, max_negatives_ = 0;
  std::vector<int32_t> partners_;
  RowBuffer upcoming_;
  std::vector<float> scratch_;
};

}  // namespace mindvec
