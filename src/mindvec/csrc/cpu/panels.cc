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

// With subwords, most of CBOW's time goes to each word of a panel, and neighbours share their
// words.
constexpr Grouping kCbowSubwordGrouping{2, 12};

// Centers or pairs whose hashes are equal share a counter, which can only overstate a multiplicity.
constexpr uint32_t kCenterCounters = 256, kPairCounters = 1024, kPairHashFactor = 37;

template <typename T>
T* grown_to(std::vector<T>& values, size_t size) {
  if (values.size() < size) values.resize(size + size / 4);
  return values.data();
}

// Returns room for that many floats, from the start of a cache line. If it has moved, it is zero.
float* aligned_room(std::vector<float>& memory, size_t floats) {
  if (memory.size() < floats + kRowMultiple) memory.assign(floats + kRowMultiple, 0);
  return memory.data() + -(uintptr_t(memory.data()) / 4) % kRowMultiple;
}

}  // namespace

PanelMaker::PanelMaker(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
                       const Method& method)
    : tables_(tables),
      subwords_(subwords),
      sampling_(sampling),
      method_(method),
      row_bytes_(tables.columns * sizeof(float)) {}

void PanelMaker::make(const Windows& windows, uint64_t key, int noise_part) {
  windows_ = windows;
  panel_count_ = (windows.count + kPanelWindows - 1) / kPanelWindows;
  choose_order();
  list_windows();
  if (has_context_words()) list_context_words();
  if (subwords_.table) add_subwords();
  draw_negatives(key, noise_part);
  find_rows();
  prefetch_first_rows();
}

// Scattered windows are slower to train, so they are kept only if tokens repeat in runs. In a tiny
// vocabulary the multiplicities are high in any order.
void PanelMaker::choose_order() {
  const auto order_by = [&](Grouping grouping) {
    order_windows(grouping);
    return find_multiplicities();
  };
  const Grouping of_cbow = has_context_words() ? kCbowSubwordGrouping : kCbowGrouping;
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
  const int multiples =
      sampling_.negatives * mean_pairs / kNegativeWeight / kNegativeMultiple + 0.5;
  return kNegativeMultiple * std::max(multiples, 1);
}

// Returns the multiplicity of the panel whose windows `order` lists. A center's pairs are compared
// only if it has enough of them to matter.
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

  uint8_t copies[kPairCounters] = {};
  for (int at = 0; at < count; ++at) {
    const int window = order[at];
    if (pairs_of(window) <= kHarmlessMultiplicity) continue;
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
  int32_t* const ids = grown_to(negatives.ids, negatives.size());
  const int64_t columns = sampling_.noise_columns;
  const NoiseColumn* const noise = sampling_.noise + noise_part * columns;
  for (int k = 0, size = negatives.size(); k < size; ++k)
    ids[k] = draw_negative(key, k, noise, columns);
}

// Gives the inputs a group for each word of a panel. A word whose bucket another word has taken
// meanwhile gets a second group, which costs only time.
void PanelMaker::list_context_words() {
  constexpr uint32_t kBuckets = 2048;
  int32_t buckets[kBuckets] = {}, count = 0;
  context_starts_ = inputs.starts;
  words_of_panel_.assign(1, 0);
  int32_t* const groups = grown_to(context_groups_, inputs.size() + 1);
  int32_t* const ids = inputs.ids.data();  // the distinct words overwrite those that have been read
  for (int panel = 0, k = 0; panel < panel_count_; ++panel) {
    for (const int end = context_starts_[(panel + 1) * kPanelWindows]; k < end; ++k) {
      const int32_t word = ids[k];
      int32_t& group = buckets[uint32_t(word) % kBuckets];
      const bool is_listed = words_of_panel_[panel] <= group && group < count && ids[group] == word;
      if (!is_listed) ids[group = count++] = word;
      groups[k] = group;
    }
    words_of_panel_.push_back(count);
  }
  inputs.starts.resize(count + 1);
  std::iota(inputs.starts.begin(), inputs.starts.end(), 0);
}

// Follows each input word by the rows of its subwords.
void PanelMaker::add_subwords() {
  std::swap(words_, inputs);
  inputs.starts.resize(words_.starts.size());
  int32_t size = 0;
  for (size_t group = 1; group < words_.starts.size(); ++group) {
    for (int k = words_.starts[group - 1]; k < words_.starts[group]; ++k) {
      const int32_t word = words_.ids[k], first = subwords_.starts[word];
      const int32_t count = subwords_.starts[word + 1] - first;
      int32_t* const ids = grown_to(inputs.ids, size + 1 + count) + size;
      ids[0] = word;
      for (int at = 0; at < count; ++at)
        ids[1 + at] = sampling_.vocab_size + subwords_.rows[first + at];
      size += 1 + count;
    }
    inputs.starts[group] = size;
  }
}

void PanelMaker::find_rows() {
  const int64_t words = sampling_.vocab_size;
  for (RowBuffer* list : {&inputs, &targets, &negatives}) {
    float* const table = list == &inputs ? tables_.input_table : tables_.output_table;
    Row* const rows = grown_to(list->rows, list->size());
    const int32_t* const ids = list->ids.data();
    for (int k = 0, size = list->size(); k < size; ++k) {
      rows[k] = ids[k] < words ? row_in(table, ids[k]) : row_in(subwords_.table, ids[k] - words);
    }
  }
}

// No arithmetic can hide the first group's prefetches, but a burst still beats one miss after
// another.
void PanelMaker::prefetch_first_rows() const {
  if (has_context_words()) return;  // its first panel has too many rows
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
    row = std::copy(centers.rows.data() + starts[0], centers.rows.data() + starts[kPanelWindows],
                    row);
    row = std::copy(negatives.rows.data() + negatives.starts[next],
                    negatives.rows.data() + negatives.starts[next + 1], row);
    for (int end = std::min<int>(window + kPanelWindows, windows_.count); window < end; ++window) {
      const int ahead =
          std::min<int>(interleaved_[window] + windows_.slots / 2, windows_.count - 1);
      *row++ = row_in(contexts_table, windows_.centers[ahead]);
    }
    upcoming_.starts[next] = row - first;
  }
  upcoming_.starts[panel_count_] = row - first;
}

void PanelMaker::train(PanelUpdate* update, float rate, const Anchors& anchors, Tally& tally) {
  list_upcoming();
  int max_inputs = 0;
  for (int panel = 0; panel < panel_count_; ++panel) {
    max_inputs = std::max(max_inputs, first_input_of(panel + 1) - first_input_of(panel));
  }
  Panels panels{inputs.view(),    targets.view(),         negatives.view(),
                upcoming_.view(), multiplicities_.data(), panel_count_,
                max_inputs,       max_negatives_,         int(sampling_.negatives)};
  const float one = method_.fixed_one ? method_.fixed_one : 1;
  PanelOptions options{row_bytes_,
                       method_.fixed_one,
                       1 / one / one,
                       rate,
                       float(method_.smoothing),
                       anchors,
                       aligned_room(scratch_, panel_scratch_floats(panels, row_bytes_))};
  if (has_context_words()) {
    panels.words = {words_of_panel_.data(), context_starts_.data(), context_groups_.data()};
    options.word_rows = Row(aligned_room(word_rows_, kMaxPanelContexts * tables_.columns));
    options.window_rows = grown_to(window_rows_, kMaxContexts * max_inputs);
  }
  update(panels, options, tally);
}

}  // namespace mindvec
