#include "cpu/panels.h"

#include <algorithm>
#include <cstring>

#include "common/sampling.h"

namespace mindvec {
namespace {

// A shared negative stands for about this many that the pairs would each have drawn. More is faster
// but noisier: 1.75 costs a point on analogies, and 2.3 costs three.
constexpr double kNegativeWeight = 1.5;

// A CBOW sample has one target. It gets the negatives of this many, or a word would be drawn too
// seldom, and then pushed too far at once.
constexpr int kLeastCbowNeed = 3;

// Neighbouring samples share their targets, which suits the cache; but they are about one thing,
// and push their negatives one way. CBOW suffers more from that, since their inputs are nearly the
// same. Where tokens repeat, neighbours are the same, so every sample comes from another place.
constexpr Grouping kSkipGramGrouping{4, 24}, kCbowGrouping{12, 2}, kScatteredGrouping{96, 1};

// Centers or pairs whose hashes are equal share a counter, which can only overstate a multiplicity.
constexpr uint32_t kCenterCounters = 256, kPairCounters = 1024, kPairHashFactor = 37;

template <typename T>
T* with_room(std::vector<T>& values, size_t size) {
  if (values.size() < size) values.resize(size + size / 4);
  return values.data();
}

}  // namespace

PanelMaker::PanelMaker(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
                       const Method& method)
    : tables_(tables),
      subwords_(subwords),
      sampling_(sampling),
      method_(method),
      row_bytes_(tables.columns * sizeof(float)) {}

void PanelMaker::deal(const Windows& samples, uint64_t key, int noise_part) {
  samples_ = samples;
  panel_count_ = (samples.count + kPanelSamples - 1) / kPanelSamples;
  choose_order();
  list_samples();
  if (subwords_.table) add_pieces();
  draw_negatives(key, noise_part);
  find_rows();
  fetch_first_rows();
}

// Scattered samples are slower to train, so they are kept only if tokens repeat in runs. In a tiny
// vocabulary the multiplicities are high in any order.
void PanelMaker::choose_order() {
  const auto order_by = [&](Grouping grouping) {
    order_samples(grouping);
    return find_multiplicities();
  };
  const Grouping usual = method_.is_cbow ? kCbowGrouping : kSkipGramGrouping;
  const int64_t sum = order_by(usual);
  if (sum <= kHarmlessMultiplicity * panel_count_) return;
  const bool scattering_helps = 4 * order_by(kScatteredGrouping) <= 3 * sum;
  if (!scattering_helps && sum <= kHighestMultiplicity * panel_count_) order_by(usual);
}

// Each group is sorted by the number of targets, so a panel's samples need equally many negatives.
void PanelMaker::order_samples(Grouping grouping) {
  const auto [strands, run] = grouping_ = grouping;
  const int count = samples_.count, length = (count + strands - 1) / strands;
  int32_t *const dealt = with_room(dealt_, count), *const order = with_room(order_, count);
  for (int offset = 0, place = 0; offset < length; offset += run) {
    for (int begin = 0; begin < count; begin += length) {
      const int end = std::min(begin + std::min(offset + run, length), count);
      for (int sample = begin + offset; sample < end; ++sample) dealt[place++] = sample;
    }
  }
  if (method_.is_cbow) {
    std::copy_n(dealt, count, order);
    return;
  }
  const uint8_t* const sizes = samples_.sizes;
  for (int first = 0; first < count; first += strands * run) {
    const int end = std::min(first + strands * run, count);
    int places[kMaxContexts + 2] = {first};
    for (int at = first; at < end; ++at) ++places[sizes[dealt[at]] + 1];
    for (int size = 0; size < kMaxContexts; ++size) places[size + 1] += places[size];
    for (int at = first; at < end; ++at) order[places[sizes[dealt[at]]]++] = dealt[at];
  }
}

int PanelMaker::negatives_for(int pairs, int samples) const {
  const double need = method_.is_cbow ? kLeastCbowNeed : double(pairs) / samples;
  const int multiples = sampling_.negatives * need / kNegativeWeight / kNegativeMultiple + 0.5;
  return kNegativeMultiple * std::max(multiples, 1);
}

// Of the panel whose samples `order` lists. The pairs of a center are compared only if it has
// enough of them to matter.
int PanelMaker::multiplicity_of(const int32_t* order, int count) const {
  const Windows samples = samples_;
  uint8_t pairs_of_center[kCenterCounters] = {};
  const auto pairs_of = [&](int sample) -> uint8_t& {
    return pairs_of_center[samples.centers[sample] % kCenterCounters];
  };
  int pairs = 0, most_pairs = 0;
  for (int at = 0; at < count; ++at) {
    pairs += samples.sizes[order[at]];
    most_pairs = std::max<int>(most_pairs, pairs_of(order[at]) += samples.sizes[order[at]]);
  }
  int multiplicity = most_pairs * sampling_.negatives / negatives_for(pairs, count);

  uint8_t copies[kPairCounters] = {};
  for (int at = 0; at < count; ++at) {
    const int sample = order[at];
    if (pairs_of(sample) <= kHarmlessMultiplicity) continue;
    const uint32_t hash = kPairHashFactor * samples.centers[sample];
    const int32_t* const contexts = samples.contexts + sample * samples.slots;
    for (int k = 0; k < samples.sizes[sample]; ++k) {
      multiplicity = std::max<int>(multiplicity, ++copies[(hash + contexts[k]) % kPairCounters]);
    }
  }
  return multiplicity;
}

// Returns their sum.
int64_t PanelMaker::find_multiplicities() {
  multiplicities_.resize(panel_count_);
  int64_t sum = 0;
  for (int panel = 0, first = 0; panel < panel_count_; ++panel, first += kPanelSamples) {
    const int count = std::min<int>(kPanelSamples, samples_.count - first);
    sum += multiplicities_[panel] = multiplicity_of(&order_[first], count);
  }
  return sum;
}

void PanelMaker::list_samples() {
  const Windows samples = samples_;
  RowBuffer &centers = method_.is_cbow ? targets : inputs,
            &contexts = method_.is_cbow ? inputs : targets;
  const int places = panel_count_ * kPanelSamples;
  centers.starts.resize(places + 1);
  contexts.starts.resize(places + 1);
  int32_t* const center_ids = with_room(centers.ids, places);
  int32_t* const context_ids = with_room(contexts.ids, places * samples.slots + kMaxContexts);
  int32_t context_count = 0;
  for (int place = 0; place < places; ++place) {
    if (place < samples.count) {
      const int sample = order_[place];
      center_ids[place] = samples.centers[sample];
      std::memcpy(context_ids + context_count, samples.contexts + sample * samples.slots,
                  kMaxContexts * sizeof(int32_t));
      context_count += samples.sizes[sample];
    }
    centers.starts[place + 1] = std::min<int>(place + 1, samples.count);
    contexts.starts[place + 1] = context_count;
  }
}

void PanelMaker::draw_negatives(uint64_t key, int noise_part) {
  negatives.starts.resize(panel_count_ + 1);
  most_negatives_ = 0;
  for (int panel = 0; panel < panel_count_; ++panel) {
    const int first = panel * kPanelSamples,
              end = std::min<int>(first + kPanelSamples, samples_.count);
    const int pairs = targets.starts[end] - targets.starts[first];
    // Pairs that go one at a time get as many negatives as windows without a panel would.
    const int count = multiplicities_[panel] > kHighestMultiplicity
                          ? sampling_.negatives * (end - first)
                          : negatives_for(pairs, end - first);
    negatives.starts[panel + 1] = negatives.starts[panel] + count;
    most_negatives_ = std::max(most_negatives_, count);
  }
  int32_t* const ids = with_room(negatives.ids, negatives.size());
  const int64_t columns = sampling_.noise_columns;
  const NoiseColumn* const noise = sampling_.noise + noise_part * columns;
  for (int k = 0, size = negatives.size(); k < size; ++k)
    ids[k] = draw_negative(key, k, noise, columns);
}

// Follows each input word by the rows of its subwords.
void PanelMaker::add_pieces() {
  std::swap(words_, inputs);
  inputs.starts.resize(words_.starts.size());
  int32_t size = 0;
  for (size_t sample = 1; sample < words_.starts.size(); ++sample) {
    for (int k = words_.starts[sample - 1]; k < words_.starts[sample]; ++k) {
      const int32_t word = words_.ids[k], first = subwords_.starts[word];
      const int32_t count = subwords_.starts[word + 1] - first;
      int32_t* const ids = with_room(inputs.ids, size + 1 + count) + size;
      ids[0] = word;
      for (int at = 0; at < count; ++at)
        ids[1 + at] = sampling_.vocab_size + subwords_.pieces[first + at];
      size += 1 + count;
    }
    inputs.starts[sample] = size;
  }
}

void PanelMaker::find_rows() {
  const int64_t words = sampling_.vocab_size;
  for (RowBuffer* list : {&inputs, &targets, &negatives}) {
    float* const table = list == &inputs ? tables_.input_table : tables_.output_table;
    Row* const rows = with_room(list->rows, list->size());
    const int32_t* const ids = list->ids.data();
    for (int k = 0, size = list->size(); k < size; ++k) {
      rows[k] = ids[k] < words ? row_in(table, ids[k]) : row_in(subwords_.table, ids[k] - words);
    }
  }
}

// No arithmetic comes before the first group, but a burst still beats one miss after another.
void PanelMaker::fetch_first_rows() const {
  const int samples = std::min<int>(grouping_.size(), samples_.count);
  const RowBuffer& contexts = method_.is_cbow ? inputs : targets;
  for (int64_t at = 0; samples && at < row_bytes_; at += kLineBytes) {
    for (int k = 0; k < contexts.starts[samples]; k += 2) __builtin_prefetch(contexts.rows[k] + at);
  }
}

// The next panel's negatives and centers. Contexts are centers too, so for them it takes a share of
// the next group's centers.
void PanelMaker::list_upcoming() {
  const RowBuffer& centers = method_.is_cbow ? targets : inputs;
  float* const contexts_table = method_.is_cbow ? tables_.input_table : tables_.output_table;
  Row* const first = with_room(upcoming_.rows, size_t(centers.size()) + negatives.size() +
                                                   samples_.count + kFetchedTogether);
  upcoming_.starts.resize(panel_count_ + 1);
  Row* row = first;
  for (int next = 1, sample = grouping_.size(); next < panel_count_; ++next) {
    const int32_t* const starts = &centers.starts[next * kPanelSamples];
    row = std::copy(centers.rows.data() + starts[0], centers.rows.data() + starts[kPanelSamples],
                    row);
    row = std::copy(negatives.rows.data() + negatives.starts[next],
                    negatives.rows.data() + negatives.starts[next + 1], row);
    for (int end = std::min<int>(sample + kPanelSamples, samples_.count); sample < end; ++sample) {
      const int ahead = std::min<int>(dealt_[sample] + samples_.slots / 2, samples_.count - 1);
      *row++ = row_in(contexts_table, samples_.centers[ahead]);
    }
    upcoming_.starts[next] = row - first;
  }
  upcoming_.starts[panel_count_] = row - first;
}

void PanelMaker::train(PanelUpdate* update, float rate, const Anchors& anchors, Tally& tally) {
  list_upcoming();
  int most_inputs = 0;
  for (int first = 0; first < panel_count_ * kPanelSamples; first += kPanelSamples) {
    most_inputs =
        std::max(most_inputs, inputs.starts[first + kPanelSamples] - inputs.starts[first]);
  }
  const Panels panels{inputs.view(),    targets.view(),         negatives.view(),
                      upcoming_.view(), multiplicities_.data(), panel_count_,
                      most_inputs,      most_negatives_,        int(sampling_.negatives)};
  const size_t floats = panel_scratch_floats(panels, row_bytes_) + kRowMultiple;
  if (scratch_.size() < floats) scratch_.assign(floats, 0);
  float* const aligned = scratch_.data() + -(uintptr_t(scratch_.data()) / 4) % kRowMultiple;
  const float one = method_.fixed_one ? method_.fixed_one : 1;
  update(panels,
         {row_bytes_, method_.fixed_one, 1 / one / one, rate, float(method_.smoothing), anchors,
          aligned},
         tally);
}

}  // namespace mindvec
