#include "cpu/word_rows.h"

#include <algorithm>

namespace mindvec {
namespace {

// Other threads see a word's change only when its batch ends. So a batch ends after this many
// panels, or once one of its words is an input of that many pairs, as in a small vocabulary.
constexpr int kMostPanels = 4, kMostPairs = 64;

// Words that share a subword do not see each other's changes to it. So the sum of their rates times
// their loads is capped. A word's load is taken as its pairs, and its own rate is capped already.
constexpr float kMaxSharedLoad = 2 * kMaxRateTimesLoad;

// Subwords whose ids are equal modulo this share a sum, which can only overstate a load.
constexpr uint32_t kSubwordCounters = 8192;

}  // namespace

WordRows::WordRows(const Tables& tables, const Subwords& subwords, int64_t vocab_size,
                   bool is_fixed_point)
    : tables_(tables),
      subwords_(subwords),
      vocab_size_(vocab_size),
      row_bytes_(tables.columns * sizeof(float)),
      is_fixed_point_(is_fixed_point) {}

void WordRows::list(std::vector<PanelMaker>& makers) {
  const int64_t most_words = kMostPanels * kPanelWindows * (kMaxContexts + 1);
  means_ = Row(aligned_room(memory_, 2 * most_words * tables_.columns));
  starts_ = means_ + most_words * row_bytes_;
  list_words(makers);
  list_parts();
  for (PanelMaker& maker : makers) {
    const int32_t* const ids = maker.inputs.ids.data();
    int32_t* const weights = grown_to(maker.input_weights, maker.inputs.size());
    for (int k = 0, size = maker.inputs.size(); k < size; ++k)
      weights[k] = 1 + subwords_.starts[ids[k] + 1] - subwords_.starts[ids[k]];
  }
}

void WordRows::list_words(std::vector<PanelMaker>& makers) {
  constexpr uint32_t kBuckets = 8192;  // open addressing; words of earlier batches count as free
  std::vector<int32_t> buckets(kBuckets, -1);
  size_t uses = 0;
  for (const PanelMaker& maker : makers) uses += maker.inputs.size();
  int32_t *const words = grown_to(words_, uses), *const pairs = grown_to(pairs_, uses);
  first_panels_.assign(1, 0);
  first_words_.assign(1, 0);
  int first = 0, count = 0, most_pairs = 0;
  for (int panel = 0, panels = most_panels(makers); panel < panels; ++panel) {
    for (PanelMaker& maker : makers) {
      if (panel >= maker.panel_count()) continue;
      const int32_t* const ids = maker.inputs.ids.data();
      Row* const rows = grown_to(maker.inputs.rows, maker.inputs.size());
      for (int window = panel * kPanelWindows; window < (panel + 1) * kPanelWindows; ++window) {
        const int targets = maker.targets.starts[window + 1] - maker.targets.starts[window];
        for (int k = maker.inputs.starts[window]; k < maker.inputs.starts[window + 1]; ++k) {
          uint32_t bucket = uint32_t(ids[k]) * 2654435761u >> 19;
          while (buckets[bucket] >= first && words[buckets[bucket]] != ids[k])
            bucket = (bucket + 1) % kBuckets;
          if (buckets[bucket] < first) {
            __builtin_prefetch(subwords_.starts + ids[k]);
            words[count] = ids[k], pairs[count] = 0;
            buckets[bucket] = count++;
          }
          most_pairs = std::max(most_pairs, pairs[buckets[bucket]] += targets);
          rows[k] = means_ + (buckets[bucket] - first) * row_bytes_;
        }
      }
    }
    if (panel + 1 == std::min(first_panels_.back() + kMostPanels, panels) ||
        most_pairs >= kMostPairs) {
      first_panels_.push_back(panel + 1);
      first_words_.push_back(first = count);
      most_pairs = 0;
    }
  }
}

void WordRows::list_parts() {
  const int count = first_words_.back();
  const int64_t bytes = row_bytes_;
  parts.starts.resize(count + 1);
  for (int at = 0; at < count; ++at) {
    const int32_t* const starts = subwords_.starts + words_[at];
    __builtin_prefetch(subwords_.rows + starts[0]);
    __builtin_prefetch(subwords_.rows + starts[1]);
    parts.starts[at + 1] = parts.starts[at] + 1 + starts[1] - starts[0];
  }
  int32_t* ids = grown_to(parts.ids, parts.size());
  Row* rows = grown_to(parts.rows, parts.size() + kPartsAhead);
  const Row table = Row(subwords_.table);
  const int32_t vocab_size = vocab_size_;
  for (int at = 0; at < count; ++at) {
    const int32_t word = *ids++ = words_[at];
    *rows++ = Row(tables_.input_table) + word * bytes;
    for (int k = subwords_.starts[word], end = subwords_.starts[word + 1]; k < end; ++k) {
      const int32_t subword = subwords_.rows[k];
      *ids++ = vocab_size + subword;
      *rows++ = table + subword * bytes;
    }
  }
}

WordMeans WordRows::words_of(int batch) const {
  const int first = first_words_[batch];
  return {{parts.ids.data(), parts.rows.data(), parts.starts.data() + first},
          first_words_[batch + 1] - first,
          means_,
          starts_,
          row_bytes_,
          is_fixed_point_};
}

void WordRows::compose(int batch, const InstructionSet& builds) const {
  builds.compose_words(words_of(batch));
}

void WordRows::spread(int batch, const InstructionSet& builds, float rate) {
  const int first = first_words_[batch], end = first_words_[batch + 1];
  const int32_t *const starts = parts.starts.data(), *const ids = parts.ids.data();
  loads_.assign(kSubwordCounters, 0);
  float* const loads = loads_.data();
  for (int word = first; word < end; ++word) {
    const float load = std::min(rate * pairs_[word], kMaxRateTimesLoad);
    for (int k = starts[word]; k < starts[word + 1]; ++k) loads[ids[k] % kSubwordCounters] += load;
  }
  const int count = starts[end] - starts[first];
  float* const shares = grown_to(shares_, count + kRowMultiple);
  for (int k = 0; k < count; ++k) shares[k] = loads[ids[starts[first] + k] % kSubwordCounters];
  for (int k = 0; k < count; ++k) shares[k] = kMaxSharedLoad / std::max(shares[k], kMaxSharedLoad);
  builds.spread_changes(words_of(batch), shares);
}

}  // namespace mindvec
