#include "cpu/tree_trainer.h"

#include <algorithm>
#include <stdexcept>

namespace mindvec {
namespace {

// The copies hold about the upper half of a path in prose. The lowest six levels of a tree are
// never copied, or the threads would each train a model of their own on a small vocabulary.
constexpr int64_t kMostCopiedNodes = 256, kWordsPerCopiedNode = 64;

// A node has learned about all that a span can teach it once the rate times its pairs reaches this.
constexpr float kSettledLoad = 4;

constexpr int kWalkedTogether = 16;

// Walks up from several words a level at a time, so that their cache misses overlap.
struct Walks {
  int32_t links[kMaxDepth][kWalkedTogether];
  int depths[kWalkedTogether] = {};

  Walks(const int32_t* tree, int64_t vocab_size, const int32_t* words, int count) {
    for (int k = 0; k < count; ++k) links[0][k] = tree[words[k]];
    for (int level = 0, walking = vocab_size > 1; walking; ++level) {
      if (level + 1 == kMaxDepth) throw std::out_of_range("the tree is too deep");
      walking = 0;
      for (int k = 0; k < count; ++k) {  // a finished walk reads the root's link again
        const int32_t link = links[level][k], is_link = link >= 0;
        links[level + 1][k] = tree[vocab_size + (link >> 1 & -is_link)];
        depths[k] += is_link;
        walking |= links[level + 1][k] >= 0;
      }
    }
  }
};

// Whether more than kMostRepeats contexts repeat one of the two before them.
bool has_repeats(const int32_t* words, int count) {
  int repeats = count > 1 && words[1] == words[0];
  for (int k = 2; k < count; ++k)
    repeats += (words[k] == words[k - 1]) | (words[k] == words[k - 2]);
  return repeats > kMostRepeats;
}

}  // namespace

TreeTrainer::TreeTrainer(const Tables& tables, const Subwords& subwords, int64_t vocab_size,
                         bool is_cbow, int64_t racers)
    : tables_(tables),
      subwords_(subwords),
      vocab_size_(vocab_size),
      row_bytes_(tables.columns * sizeof(float)),
      racers_(racers),
      copied_nodes_(racers > 1 ? std::min(kMostCopiedNodes, vocab_size / kWordsPerCopiedNode) : 0),
      is_cbow_(is_cbow) {
  copies_ = aligned_room(memory_, (2 * copied_nodes_ + 2) * tables.columns);
  starts_ = copies_ + copied_nodes_ * tables.columns;
  scratch_ = starts_ + copied_nodes_ * tables.columns;
}

void TreeTrainer::make(const Windows& windows) {
  list_paths(windows);
  list_inputs(windows);
  for (RowBuffer* list : {&inputs_, &nodes_}) {
    Row* const rows = grown_to(list->rows, list->size() + kPathRowsAhead);
    std::fill_n(rows + list->size(), kPathRowsAhead, Row(scratch_));
  }
}

void TreeTrainer::list_paths(const Windows& windows) {
  const Row table = Row(tables_.output_table), copies = Row(copies_);
  const int64_t bytes = row_bytes_, copied = copied_nodes_;
  nodes_.starts.resize(windows.count + 1);
  pairs_.assign(copied, 0);
  int size = 0;
  for (int64_t first = 0; first < windows.count; first += kWalkedTogether) {
    const int count = std::min<int64_t>(kWalkedTogether, windows.count - first);
    const Walks walks(tables_.tree, vocab_size_, windows.centers + first, count);
    const int room = size + count * kMaxDepth;
    int32_t* const ids = grown_to(nodes_.ids, room);
    Row* const rows = grown_to(nodes_.rows, room);
    float* const signs = grown_to(signs_, room + kRowMultiple);
    for (int k = 0; k < count; ++k) {
      int lowest_copied = size;
      for (int level = 0, depth = walks.depths[k]; level < depth; ++level, ++size) {
        const int32_t link = walks.links[level][k], node = link >> 1;
        ids[size] = node;
        rows[size] = (node < copied ? copies : table) + node * bytes;
        signs[size] = 1 - 2 * (link & 1);
        lowest_copied += node >= copied;
      }
      if (copied) pairs_[ids[lowest_copied]] += is_cbow_ ? 1 : windows.sizes[first + k];
      nodes_.starts[first + k + 1] = size;
    }
  }
  for (int64_t node = copied - 1; node > 0; --node)
    pairs_[tables_.tree[vocab_size_ + node] >> 1] += pairs_[node];
}

// CBOW takes a window in one update. So does skip-gram, unless its contexts could share many rows.
void TreeTrainer::list_inputs(const Windows& windows) {
  const Row words = Row(tables_.input_table), subwords = Row(subwords_.table);
  const int64_t bytes = row_bytes_;
  inputs_.starts.resize(1);
  windows_.clear();
  int size = 0;
  for (int64_t window = 0; window < windows.count; ++window) {
    const int32_t* const contexts = windows.contexts + window * windows.slots;
    const int count = windows.sizes[window];
    const bool is_split = !is_cbow_ && (subwords || has_repeats(contexts, count));
    for (int k = 0; k < count; ++k) {
      const int32_t word = contexts[k];
      const int first = subwords ? subwords_.starts[word] : 0;
      const int end = subwords ? subwords_.starts[word + 1] : 0;
      int32_t* const ids = grown_to(inputs_.ids, size + 1 + end - first);
      Row* const rows = grown_to(inputs_.rows, size + 1 + end - first);
      ids[size] = word, rows[size++] = words + word * bytes;
      for (int at = first; at < end; ++at) {
        const int32_t subword = subwords_.rows[at];
        ids[size] = vocab_size_ + subword, rows[size++] = subwords + subword * bytes;
      }
      if (is_split || k + 1 == count) {
        inputs_.starts.push_back(size);
        windows_.push_back(window);
      }
    }
  }
}

void TreeTrainer::train(const InstructionSet& builds, float rate, const Anchors& anchors,
                        Tally& tally) {
  std::copy_n(tables_.output_table, copied_nodes_ * tables_.columns, starts_);
  std::copy_n(starts_, copied_nodes_ * tables_.columns, copies_);
  const Paths paths{inputs_.view(), windows_.data(),      nodes_.view(),
                    signs_.data(),  int(windows_.size()), is_cbow_ || subwords_.table};
  builds.path_update(paths, {row_bytes_, rate, anchors, Row(scratch_)}, tally);
  merge_copies(rate);
}

// Where a node has settled, all threads have made the same correction, and their sum would
// overshoot. So the table gets the mean of their changes there, and the sum for a node seldom used.
void TreeTrainer::merge_copies(float rate) {
  for (int64_t node = 0; node < copied_nodes_; ++node) {
    if (!pairs_[node]) continue;
    const float settled = std::min(1.f, rate * pairs_[node] / kSettledLoad);
    const float share = 1 / (1 + (racers_ - 1) * settled);
    for (int64_t at = node * tables_.columns, end = at + tables_.columns; at < end; ++at)
      tables_.output_table[at] += share * (copies_[at] - starts_[at]);
  }
}

}  // namespace mindvec
