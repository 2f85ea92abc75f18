#include "sampler/sampler.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace mindvec {

constexpr int32_t kBlank[kMaxContexts] = {kNoWord, kNoWord, kNoWord, kNoWord, kNoWord,
                                          kNoWord, kNoWord, kNoWord, kNoWord, kNoWord};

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
      kept_(blocks.length + 2 * sampling.window + kMaxContexts + 1),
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

  int low = first_ = window;
  for (int64_t at = begin - 1; low > 0 && at >= -blocks_.halo; --at) {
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
  const int reach = window_reach(draws_[center], sampling_);
  const int left = std::max(center - reach, line_begin_[center]);
  return {left, std::min(center + reach + 1, line_end_[center]) - left - 1};
}

inline int Sampler::parts(Window window) const {
  return part_count(window.size, sampling_.window, sampling_.slots);
}

int64_t Sampler::count() const {
  int64_t total = 0;
  for (int center = first_; center < last_; ++center) total += parts(window_at(center));
  return total;
}

Windows Sampler::draw_windows() {
  const int slots = sampling_.slots, negative_count = sampling_.negatives;
  const size_t capacity = 2 * sampling_.window <= slots ? last_ - first_ : count();
  if (centers_.size() < capacity) {
    contexts_.resize(capacity * slots + kMaxContexts);
    centers_.resize(capacity);
    sizes_.resize(capacity);
    negative_keys_.resize(capacity);
  }

  int index = 0;
  for (int center = first_; center < last_; ++center) {
    const Window window = window_at(center);
    const int window_parts = parts(window);
    for (int part = 0, done = 0; part < window_parts; ++part, ++index) {
      const int upto = part_end(part, window_parts, window.size);
      const int from = window.left + done, size = upto - done;
      const int before_center = std::clamp(center - from, 0, size);
      // Three copies of a fixed size, each over the tail of the last, in place of loops of random
      // length.
      int32_t* contexts = &contexts_[size_t(index) * slots];
      std::memcpy(contexts, &kept_[from], sizeof kBlank);
      std::memcpy(contexts + before_center, &kept_[from + before_center + 1], sizeof kBlank);
      std::memcpy(contexts + size, kBlank, sizeof kBlank);
      centers_[index] = kept_[center];
      sizes_[index] = size;
      negative_keys_[index] = skip_draws(draws_[center], part * negative_count);
      done = upto;
    }
  }
  return {contexts_.data(), centers_.data(), sizes_.data(), index, slots};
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
