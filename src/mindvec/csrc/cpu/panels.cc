#include "cpu/panels.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "common/sampling.h"

namespace mindvec {
namespace {

// A shared negative replaces about this many of the pairs' own negatives. A larger weight is faster
// but noisier: 1.75 costs a point on analogies, and 2.3 costs three.
constexpr double kNegativeWeight = 1.5;

// A CBOW window has one target. It gets the negatives of this many pairs. Otherwise a word would be
// drawn too seldom, and then pushed too far at once.
constexpr int kCbowPairsPerWindow = 3;

// Neighbouring windows share their targets, which suits the cache; but they are about one thing,
// and push their negatives one way. CBOW suffers more from that, since their inputs are nearly the
// same. Where tokens repeat, neighbours are the same, so every window comes from another place.
constexpr Grouping kSkipGramGrouping{4, 24}, kCbowGrouping{12, 2}, kScatteredGrouping{96, 1};

// With subwords, most of CBOW's time goes to each word of a batch (word_rows.h), and neighbours
// share their words. A group's windows are dealt to its panels in turn.
constexpr Grouping kCbowSubwordGrouping{2, 48};

// Centers or pairs whose hashes are equal share a counter, which can only overstate a multiplicity.
constexpr uint32_t kCenterCounters = 256, kPairCounters = 1024, kPairHashFactor = 37;

// Whether two neighbours are equal among the first `size` of kMaxContexts readable values.
bool has_twins(const int32_t* values, int size) {
  int twins = 0;
  for (int k = 1; k < kMaxContexts; ++k) twins += (values[k] == values[k - 1]) & (k < size);
  return twins;
}

}  // namespace

int shared_negatives_for(double mean_pairs, int negatives_per_pair) {
  const int multiples = negatives_per_pair * mean_pairs / kNegativeWeight / kNegativeMultiple + 0.5;
  return kNegativeMultiple * std::max(multiples, 1);
}

void draw_shared_negatives(const Sampling& sampling, uint64_t key, int noise_part,
                           RowBuffer& negatives) {
  int32_t* const ids = grown_to(negatives.ids, negatives.size());
  const int64_t columns = sampling.noise_columns;
  const NoiseColumn* const noise = sampling.noise + noise_part * columns;
  for (int k = 0, size = negatives.size(); k < size; ++k)
    ids[k] = draw_negative(key, k, noise, columns);
}

PanelOptions panel_options(const Tables& tables, const Method& method, float rate,
                           const Anchors& anchors, float* scratch) {
  const float one = method.fixed_one ? method.fixed_one : 1;
  const int64_t row_bytes = tables.columns * sizeof(float);
  return {row_bytes, method.fixed_one, 1 / one / one, rate, float(method.smoothing),
          anchors,   scratch};
}

PanelMaker::PanelMaker(const Tables& tables, const Sampling& sampling, const Method& method,
                       bool has_subwords)
    : tables_(tables),
      sampling_(sampling),
      method_(method),
      has_subwords_(has_subwords),
      row_bytes_(tables.columns * sizeof(float)) {}

void PanelMaker::make(const Windows& windows, uint64_t key, int noise_part) {
  windows_ = windows;
  panel_count_ = (windows.count + kPanelWindows - 1) / kPanelWindows;
  choose_order();
  list_windows();
  draw_negatives(key, noise_part);
  if (!has_subwords_) inputs.find_rows(tables_.input_table, row_bytes_);
  targets.find_rows(tables_.output_table, row_bytes_);
  negatives.find_rows(tables_.output_table, row_bytes_);
  prefetch_first_rows();
}

// Scattered windows are slower to train, so they are kept only if tokens repeat in runs. In a tiny
// vocabulary the multiplicities are high in any order.
void PanelMaker::choose_order() {
  const auto order_by = [&](Grouping grouping) {
    order_windows(grouping);
    return find_multiplicities();
  };
  // In the joint model, a batch's two kinds of panels take the same windows, and so the same words.
  const Grouping of_batches = tables_.cbow_table ? kSkipGramGrouping : kCbowSubwordGrouping;
  const Grouping of_cbow = has_subwords_ ? of_batches : kCbowGrouping;
  const Grouping usual = method_.is_cbow ? of_cbow : kSkipGramGrouping;
  const int64_t sum = order_by(usual);
  if (sum <= kHarmlessMultiplicity * panel_count_) return;
  const bool scattering_helps = 4 * order_by(kScatteredGrouping) <= 3 * sum;
  if (!scattering_helps && sum <= kHighestMultiplicity * panel_count_) order_by(usual);
}

// Each group is sorted by the number of targets, so a panel's windows need equally many negatives.
void PanelMaker::order_windows(Grouping grouping) {
  const auto [strands, run] = grouping_ = grouping;
  const int count = windows_.count, length = (count + strands - 1) / strands;
  int32_t* const interleaved = grown_to(interleaved_, count);
  int32_t* const order = grown_to(order_, count);
  for (int offset = 0, place = 0; offset < length; offset += run) {
    for (int begin = 0; begin < count; begin += length) {
      const int end = std::min(begin + std::min(offset + run, length), count);
      for (int window = begin + offset; window < end; ++window) interleaved[place++] = window;
    }
  }
  if (method_.is_cbow && has_subwords_) {
    for (int first = 0, place = 0; first < count; first += strands * run) {
      const int end = std::min(first + strands * run, count),
                panels = strands * run / kPanelWindows;
      for (int panel = 0; panel < panels; ++panel)
        for (int at = first + panel; at < end; at += panels) order[place++] = interleaved[at];
    }
    return;
  }
  if (method_.is_cbow) {
    std::copy_n(interleaved, count, order);
    return;
  }
  const uint8_t* const sizes = windows_.sizes;
  for (int first = 0; first < count; first += strands * run) {
    const int end = std::min(first + strands * run, count);
    int places[kMaxContexts + 2] = {first};
    for (int at = first; at < end; ++at) ++places[sizes[interleaved[at]] + 1];
    for (int size = 0; size < kMaxContexts; ++size) places[size + 1] += places[size];
    for (int at = first; at < end; ++at) order[places[sizes[interleaved[at]]]++] = interleaved[at];
  }
}

int PanelMaker::negatives_for(int pairs, int windows) const {
  const double mean_pairs = method_.is_cbow ? kCbowPairsPerWindow : double(pairs) / windows;
  return shared_negatives_for(mean_pairs, sampling_.negatives);
}

// Returns the multiplicity of the panel whose windows `order` lists. Pairs are compared only where
// they may have enough copies to matter: if their center has several windows, or if their window
// has a context twice in a row, as it must when most of its contexts are one word.
int PanelMaker::multiplicity_of(const int32_t* order, int count) const {
  const Windows windows = windows_;
  uint8_t pairs_of_center[kCenterCounters] = {};
  const auto pairs_of = [&](int window) -> uint8_t& {
    return pairs_of_center[windows.centers[window] % kCenterCounters];
  };
  int pairs = 0, max_pairs = 0;
  for (int at = 0; at < count; ++at) {
    pairs += windows.sizes[order[at]];
    max_pairs = std::max<int>(max_pairs, pairs_of(order[at]) += windows.sizes[order[at]]);
  }
  // A CBOW window meets a negative with a weight below 1, so there the copies of a pair say it all.
  int multiplicity =
      method_.is_cbow ? 0 : max_pairs * sampling_.negatives / negatives_for(pairs, count);

  int32_t suspects[kPanelWindows];
  int suspect_count = 0;
  for (int at = 0; at < count; ++at) {
    const int window = suspects[suspect_count] = order[at], size = windows.sizes[window];
    const bool may_repeat =
        (pairs_of(window) > size) | has_twins(windows.contexts + window * windows.slots, size);
    suspect_count += (pairs_of(window) > kHarmlessMultiplicity) & may_repeat;
  }
  uint8_t copies[kPairCounters] = {};
  for (int at = 0; at < suspect_count; ++at) {
    const int window = suspects[at];
    const uint32_t hash = kPairHashFactor * windows.centers[window];
    const int32_t* const contexts = windows.contexts + window * windows.slots;
    for (int k = 0; k < windows.sizes[window]; ++k) {
      multiplicity = std::max<int>(multiplicity, ++copies[(hash + contexts[k]) % kPairCounters]);
    }
  }
  return multiplicity;
}

// Finds each panel's multiplicity, and returns their sum.
int64_t PanelMaker::find_multiplicities() {
  multiplicities_.resize(panel_count_);
  int64_t sum = 0;
  for (int panel = 0, first = 0; panel < panel_count_; ++panel, first += kPanelWindows) {
    const int count = std::min<int>(kPanelWindows, windows_.count - first);
    sum += multiplicities_[panel] = multiplicity_of(&order_[first], count);
  }
  return sum;
}

void PanelMaker::list_windows() {
  const Windows windows = windows_;
  RowBuffer &centers = method_.is_cbow ? targets : inputs,
            &contexts = method_.is_cbow ? inputs : targets;
  const int places = panel_count_ * kPanelWindows;
  centers.starts.resize(places + 1);
  contexts.starts.resize(places + 1);
  int32_t* const center_ids = grown_to(centers.ids, places);
  int32_t* const context_ids = grown_to(contexts.ids, places * windows.slots + kMaxContexts);
  int32_t context_count = 0;
  for (int place = 0; place < places; ++place) {
    if (place < windows.count) {
      const int window = order_[place];
      center_ids[place] = windows.centers[window];
      std::memcpy(context_ids + context_count, windows.contexts + window * windows.slots,
                  kMaxContexts * sizeof(int32_t));
      context_count += windows.sizes[window];
    }
    centers.starts[place + 1] = std::min<int>(place + 1, windows.count);
    contexts.starts[place + 1] = context_count;
  }
}

void PanelMaker::draw_negatives(uint64_t key, int noise_part) {
  negatives.starts.resize(panel_count_ + 1);
  max_negatives_ = 0;
  for (int panel = 0; panel < panel_count_; ++panel) {
    const int first = panel * kPanelWindows,
              end = std::min<int>(first + kPanelWindows, windows_.count);
    const int pairs = targets.starts[end] - targets.starts[first];
    // Pairs that go one at a time get as many negatives as windows without a panel would.
    const int count = multiplicities_[panel] > kHighestMultiplicity
                          ? sampling_.negatives * (end - first)
                          : negatives_for(pairs, end - first);
    negatives.starts[panel + 1] = negatives.starts[panel] + count;
    max_negatives_ = std::max(max_negatives_, count);
  }
  draw_shared_negatives(sampling_, key, noise_part, negatives);
}

// No arithmetic can hide the first group's prefetches, but a burst still beats one miss after
// another.
void PanelMaker::prefetch_first_rows() const {
  if (method_.is_cbow && has_subwords_) return;
  const int windows = std::min<int>(grouping_.size(), windows_.count);
  const RowBuffer& contexts = method_.is_cbow ? inputs : targets;
  for (int64_t at = 0; windows && at < row_bytes_; at += kLineBytes) {
    for (int k = 0; k < contexts.starts[windows]; k += 2) __builtin_prefetch(contexts.rows[k] + at);
  }
}

// Lists the rows to prefetch: the next panel's negatives and centers. Contexts are centers too, so
// a share of the next group's centers stands in for them.
void PanelMaker::list_upcoming() {
  const RowBuffer& centers = method_.is_cbow ? targets : inputs;
  float* const contexts_table = method_.is_cbow ? tables_.input_table : tables_.output_table;
  Row* const first = grown_to(upcoming_.rows, size_t(centers.size()) + negatives.size() +
                                                  windows_.count + kPrefetchedTogether);
  upcoming_.starts.resize(panel_count_ + 1);
  Row* row = first;
  for (int next = 1, window = grouping_.size(); next < panel_count_; ++next) {
    const int32_t* const starts = &centers.starts[next * kPanelWindows];
    if (method_.is_cbow || !has_subwords_)
      row = std::copy(centers.rows.data() + starts[0], centers.rows.data() + starts[kPanelWindows],
                      row);
    row = std::copy(negatives.rows.data() + negatives.starts[next],
                    negatives.rows.data() + negatives.starts[next + 1], row);
    const int end = method_.is_cbow && has_subwords_
                        ? 0
                        : std::min<int>(window + kPanelWindows, windows_.count);
    for (; window < end; ++window) {
      const int ahead =
          std::min<int>(interleaved_[window] + windows_.slots / 2, windows_.count - 1);
      *row++ = row_in(contexts_table, windows_.centers[ahead]);
    }
    upcoming_.starts[next] = row - first;
  }
  upcoming_.starts[panel_count_] = row - first;
}

void PanelMaker::train(int first, int end, PanelUpdate* update, float rate, const Anchors& anchors,
                       Tally& tally) {
  end = std::min<int>(end, panel_count_);
  if (first >= end) return;
  const Panels panels{inputs.view(),
                      targets.view(),
                      negatives.view(),
                      upcoming_.view(),
                      multiplicities_.data(),
                      first,
                      end,
                      method_.is_cbow ? kMaxPanelContexts : kPanelWindows,
                      max_negatives_,
                      int(sampling_.negatives),
                      input_weights.empty() ? nullptr : input_weights.data()};
  float* const scratch = aligned_room(scratch_, panel_scratch_floats(panels, row_bytes_));
  update(panels, panel_options(tables_, method_, rate, anchors, scratch), tally);
}

}  // namespace mindvec
