#include "sampler/sampler.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace mindvec {

// Only frequent words are subsampled, so only a small part of the thresholds need stay in cache.
static int32_t last_distinct_threshold(const Sampling& sampling) {
  int32_t word = sampling.vocab_size - 1;
  while (word > 0 && sampling.keep[word - 1] == sampling.keep[word]) --word;
  return word;
}

Sampler::Sampler(const Sampling& sampling, const Blocks& blocks, int64_t epoch)
    : sampling_(sampling),
      blocks_(blocks),
      key_(epoch_key(sampling.seed, epoch)),
      last_distinct_(last_distinct_threshold(sampling)),
      kept_(blocks.length + 2 * sampling.window + kMaxContexts + 2),
      draws_(kept_.size()),
      line_begin_(kept_.size()),
      line_end_(kept_.size()) {}

// Writes the token at `slot` and says whether it stays, so that the caller needs no branch.
inline bool Sampler::subsample(int32_t token, int64_t position, int slot) {
  if (token < kNoWord || token >= sampling_.vocab_size) throw std::out_of_range("token id");
  const uint64_t draw = random_bits(key_, position);
  kept_[slot] = token;
  draws_[slot] = draw;
  return (token == kNoWord) |
         is_kept(draw, sampling_.keep[std::min<uint32_t>(token, last_distinct_)]);
}

int64_t Sampler::select(int64_t block, int64_t begin, int64_t end) {
  const int window = sampling_.window;
  const int64_t own = blocks_.length - 2 * blocks_.halo;
  const int32_t* tokens = blocks_.tokens + block * blocks_.length + blocks_.halo;
  const int64_t origin = blocks_.indices[block] * own;
  origin_ = origin + begin;

  int low = first_ = window + 1;
  for (int64_t at = begin - 1; low > 1 && at >= -blocks_.halo; --at) {
    low -= subsample(tokens[at], origin + at, low - 1);
  }
  int high = first_;
  int64_t words = 0;
  for (int64_t at = begin; at < end; ++at) {
    high += subsample(tokens[at], origin + at, high);
    words += tokens[at] != kNoWord;
  }
  last_ = high;
  for (int64_t at = end; high < last_ + window && at < own + blocks_.halo; ++at) {
    high += subsample(tokens[at], origin + at, high);
  }
  kept_[low - 1] = kept_[high] = kNoWord;

  // A line-end mark counts as a line of its own, so that its window is empty.
  for (int at = low, start = low; at < high; ++at) {
    const bool mark = kept_[at] == kNoWord;
    line_begin_[at] = mark ? at : start;
    start = mark ? at + 1 : start;
  }
  for (int at = high - 1, stop = high; at >= low; --at) {
    const bool mark = kept_[at] == kNoWord;
    line_end_[at] = mark ? at + 1 : stop;
    stop = mark ? at : stop;
  }
  return words;
}

inline Sampler::Window Sampler::window_at(int center) const {
  const Reach reach = window_reach(draws_[center], sampling_);
  const int left = std::max(center - reach.before, line_begin_[center]);
  return {left, std::min(center + reach.after + 1, line_end_[center]) - left - 1};
}

inline int Sampler::parts(Window window) const {
  return part_count(window.size, sampling_.window, sampling_.slots);
}

int64_t Sampler::count() const {
  int64_t total = 0;
  for (int center = first_; center < last_; ++center) total += parts(window_at(center));
  return total;
}

// Includes room for an empty window at the end.
size_t Sampler::most_windows() const {
  return 1 + (2 * sampling_.window <= sampling_.slots ? last_ - first_ : count());
}

// Calls store(index, view) for each window, and returns their number. An empty window is stored
// too and then overwritten, since a branch on it would be unpredictable.
template <typename Store>
size_t Sampler::store_windows(Store store) const {
  const int last = last_, negative_count = sampling_.negatives;
  const bool may_split = 2 * sampling_.window > sampling_.slots;
  size_t index = 0;
  for (int center = first_; center < last; ++center) {
    const Window window = window_at(center);
    if (!may_split) {
      store(index, WindowView{&kept_[window.left], center - window.left, window.size, kept_[center],
                              draws_[center]});
      index += window.size > 0;
      continue;
    }
    for (int part = 0, done = 0, window_parts = parts(window); part < window_parts; ++part) {
      const int upto = part_end(part, window_parts, window.size);
      const int from = window.left + done, size = upto - done;
      store(index++, WindowView{&kept_[from], std::clamp(center - from, 0, size), size,
                                kept_[center], skip_draws(draws_[center], part * negative_count)});
      done = upto;
    }
  }
  return index;
}

size_t Sampler::view_windows(std::vector<WindowView>& views) const {
  views.resize(std::max(views.size(), most_windows()));
  return store_windows([out = views.data()](size_t at, const WindowView& view) { out[at] = view; });
}

Windows Sampler::draw_windows() {
  const int slots = sampling_.slots;
  const size_t capacity = most_windows();
  if (centers_.size() < capacity) {
    contexts_.resize(capacity * slots + kMaxContexts);
    centers_.resize(capacity);
    sizes_.resize(capacity);
    negative_keys_.resize(capacity);
  }

  const int64_t total = store_windows([&](size_t index, const WindowView& window) {
    int32_t* contexts = &contexts_[index * slots];
    window.copy_contexts(contexts);
    std::memcpy(contexts + window.size, kBlank, sizeof kBlank);
    centers_[index] = window.center;
    sizes_[index] = window.size;
    negative_keys_[index] = window.negative_key;
  });
  return {contexts_.data(), centers_.data(), sizes_.data(), total, slots};
}

Samples Sampler::draw(int noise_part) {
  const int slots = sampling_.slots, negative_count = sampling_.negatives;
  const size_t total = draw_windows().count;
  negatives_.resize(std::max(negatives_.size(), total * negative_count));
  // A loop of its own, so that many reads of the alias table are in flight at once.
  const int64_t columns = sampling_.noise_columns;
  const NoiseColumn* const noise = sampling_.noise + noise_part * columns;
  int32_t* negative = negatives_.data();
  for (size_t index = 0; index < total; ++index) {
    const uint64_t key = negative_keys_[index];
    for (int k = 0; k < negative_count; ++k) *negative++ = draw_negative(key, k, noise, columns);
  }
  return {contexts_.data(), centers_.data(), negatives_.data(),
          int64_t(total),   slots,           negative_count};
}

}  // namespace mindvec
