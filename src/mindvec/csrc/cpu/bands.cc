#include "cpu/bands.h"

#include <algorithm>
#include <cstring>

#include "common/sampling.h"
#include "cpu/panels.h"

namespace mindvec {
namespace {

// A panel takes all of its gradients at one point, so its tokens must seldom repeat. This bounds
// the root mean square, over a span's panels, of the most copies that a panel has of one word.
constexpr int kMostCopies = 3;

// Words whose ids are equal modulo this share a counter, which can only overstate their copies.
constexpr uint32_t kWordCounters = 1024;

// A byte holds a value up to 2, in steps of 1 / 64. Rows of up to 64 dimensions have larger values,
// and get twice that range.
int byte_step_for(const Tables& tables) { return tables.columns > 2 * kRowMultiple ? 64 : 128; }

}  // namespace

// With this margin, a pair at the window's full reach is in a band at two offsets of six, or more.
int band_targets_for(int window) {
  const int margin = std::max(window + 2 - kBandCenters, 1);
  return (kBandCenters + 2 * margin + kTargetMultiple - 1) / kTargetMultiple * kTargetMultiple;
}

BandMaker::BandMaker(const Tables& tables, const Sampling& sampling, const Method& method)
    : tables_(tables),
      sampling_(sampling),
      method_(method),
      row_bytes_(tables.columns * sizeof(float)),
      band_targets_(band_targets_for(sampling.window)),
      margin_((band_targets_ - kBandCenters) / 2) {
  const int window = sampling.window;
  for (int center = 0; center < kPanelWindows; ++center) {
    float* const before = weight_before_[center % kBandCenters];
    for (int k = 0; k < band_targets_; ++k) {
      const int distance = std::abs(k - margin_ - center % kBandCenters);
      const float in_window = distance ? std::max(window + 1 - distance, 0) / float(window) : 0;
      const int offsets = std::min(kBandCenters + margin_ - distance, kBandCenters);
      pair_weights_[k][center] = in_window * kBandCenters / offsets;
      before[k + 1] = before[k] + pair_weights_[k][center];
    }
  }
}

bool BandMaker::make(const KeptTokens& kept, uint64_t key, int noise_part) {
  list_words(kept, scale_down(random_bits(~key, 0), kBandCenters));
  deal_bands();
  if (has_many_repeats()) return false;
  draw_shared_negatives(sampling_, key, noise_part, negatives);
  inputs.find_rows(tables_.input_table, row_bytes_);
  targets.find_rows(tables_.output_table, row_bytes_);
  negatives.find_rows(tables_.output_table, row_bytes_);
  return true;
}

// Lists the words and their lines, so that the first band starts `offset` places before the span.
// A word that is alone on its line has no pairs, and gets no place.
void BandMaker::list_words(const KeptTokens& kept, int offset) {
  const size_t room = kept.end - kept.first + 2 * (kPanelWindows + kMaxBandTargets);
  int32_t *const words = grown_to(words_, room), *const lines = grown_to(lines_, room);
  const int32_t* const tokens = kept.tokens;
  const int first = first_center_ = margin_ + offset;
  int end = first, line = 0;
  for (int at = kept.first; at < kept.end; ++at) {
    words[end] = tokens[at], lines[end] = line;
    const bool is_word = tokens[at] != kNoWord;
    end += is_word & ((tokens[at - 1] != kNoWord) | (tokens[at + 1] != kNoWord));
    line += !is_word;
  }
  end_of_centers_ = end;
  panel_count_ = end == first ? 0 : (end - margin_ + kPanelWindows - 1) / kPanelWindows;
  if (!panel_count_) return;

  // The outer bands are filled with the neighbouring spans' words, which serve only as targets.
  // Beyond the line's end, any word will do.
  const auto fill = [&](int place, int limit, int at, int step, int own_line) {
    for (int spare = 0; place != limit; place += step, at += step) {
      const bool is_on_line = !spare && tokens[at] != kNoWord;
      words[place] = is_on_line ? tokens[at] : words[first + spare++ % (end - first)];
      lines[place] = is_on_line ? own_line : -1;
    }
  };
  fill(first - 1, -1, kept.first - 1, -1, 0);
  fill(end, panel_count_ * kPanelWindows + 2 * margin_, kept.end, 1, line);
}

// Neighbouring bands are about one thing, and would push their negatives one way. So a panel takes
// its bands from distant parts of the span.
void BandMaker::deal_bands() {
  const int bands = panel_count_ * kPanelBands;
  int32_t* const input_ids = grown_to(inputs.ids, bands * kBandCenters);
  int32_t* const target_ids = grown_to(targets.ids, bands * band_targets_ + kMaxBandTargets);
  int32_t* const partners = grown_to(partners_, bands * kBandCenters + kRowMultiple);
  for (RowBuffer* list : {&inputs, &targets, &negatives}) list->starts.resize(panel_count_ + 1);
  max_negatives_ = 0;
  for (int panel = 0, dealt = 0; panel < panel_count_; ++panel) {
    float pairs = 0;
    for (int band = panel; band < bands; band += panel_count_, ++dealt) {
      const int32_t* const words = &words_[band * kBandCenters];
      std::memcpy(input_ids + dealt * kBandCenters, words + margin_, kBandCenters * sizeof *words);
      std::memcpy(target_ids + dealt * band_targets_, words, kMaxBandTargets * sizeof *words);
      pairs += find_partners(band * kBandCenters, partners + dealt * kBandCenters);
    }
    const int count = shared_negatives_for(pairs / kPanelWindows, sampling_.negatives);
    max_negatives_ = std::max(max_negatives_, count);
    inputs.starts[panel + 1] = dealt * kBandCenters;
    targets.starts[panel + 1] = dealt * band_targets_;
    negatives.starts[panel + 1] = negatives.starts[panel] + count;
  }
}

// Marks each center's partners in the band whose targets start at `first`. Returns their weight.
float BandMaker::find_partners(int first, int32_t* partners) const {
  const int32_t* const lines = &lines_[first];
  uint32_t starts = 1 | 1 << band_targets_;  // bit k is set if a line starts at target k
  for (int k = 1; k < band_targets_; ++k) starts |= (lines[k] != lines[k - 1]) << k;
  float pairs = 0;
  for (int center = 0; center < kBandCenters; ++center) {
    const int k = margin_ + center;
    const bool is_center = first + k >= first_center_ && first + k < end_of_centers_;
    const int begin = 31 - __builtin_clz(starts & ((2 << k) - 1));
    const int end = is_center ? k + 1 + __builtin_ctz(starts >> (k + 1)) : begin;
    partners[center] = (1 << end) - (1 << begin);
    pairs += weight_before_[center][end] - weight_before_[center][begin];
  }
  return pairs;
}

bool BandMaker::has_many_repeats() const {
  uint8_t copies[kWordCounters] = {};
  int squares = 0;
  for (int panel = 0; panel < panel_count_; ++panel) {
    const int32_t* const words = &inputs.ids[panel * kPanelWindows];
    int most = 0;
    for (int i = 0; i < kPanelWindows; ++i)
      most = std::max<int>(most, ++copies[words[i] % kWordCounters]);
    for (int i = 0; i < kPanelWindows; ++i) copies[words[i] % kWordCounters] = 0;
    squares += most * most;
  }
  return squares > kMostCopies * kMostCopies * panel_count_;
}

// Lists the rows to prefetch: those of the next panel, without the targets that this one has too.
void BandMaker::list_upcoming() {
  Row* const first =
      grown_to(upcoming_.rows, 2 * size_t(inputs.size()) + negatives.size() + kPrefetchedTogether);
  upcoming_.starts.resize(panel_count_ + 1);
  Row* row = first;
  for (int next = 1; next < panel_count_; ++next) {
    row = std::copy(negatives.rows.data() + negatives.starts[next],
                    negatives.rows.data() + negatives.starts[next + 1], row);
    row = std::copy_n(&inputs.rows[next * kPanelWindows], kPanelWindows, row);
    for (int band = 1; band <= kPanelBands; ++band) {
      const int end = targets.starts[next] + band * band_targets_;
      row = std::copy_n(&targets.rows[end - kBandCenters], kBandCenters, row);
    }
    upcoming_.starts[next] = row - first;
  }
  upcoming_.starts[panel_count_] = row - first;
}

void BandMaker::train(BandUpdate* update, float rate, Tally& tally) {
  list_upcoming();
  const BandPanels panels{
      inputs.view(),    targets.view(),           negatives.view(),      upcoming_.view(),
      partners_.data(), pair_weights_[0],         panel_count_,          band_targets_,
      max_negatives_,   int(sampling_.negatives), byte_step_for(tables_)};
  float* const scratch = aligned_room(scratch_, band_scratch_floats(panels, row_bytes_));
  update(panels, panel_options(tables_, method_, rate, {}, scratch), tally);
}

}  // namespace mindvec
