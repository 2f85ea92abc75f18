#pragma once

#include <cstring>
#include <vector>

#include "common/sampling.h"

namespace mindvec {

constexpr int32_t kBlank[kMaxContexts] = {kNoWord, kNoWord, kNoWord, kNoWord, kNoWord,
                                          kNoWord, kNoWord, kNoWord, kNoWord, kNoWord};

// A window as it lies among the kept tokens, where its center may stand between its contexts.
struct WindowView {
  const int32_t* tokens;
  int before_center;
  int size;  // without the center
  int32_t center;
  uint64_t negative_key;

  // Two copies of a fixed size, the second over the tail of the first, in place of loops of random
  // length. `out` needs room for 2 * kMaxContexts.
  void copy_contexts(int32_t* out) const {
    std::memcpy(out, tokens, sizeof kBlank);
    std::memcpy(out + before_center, tokens + before_center + 1, sizeof kBlank);
  }
};

// Windows without negatives. The contexts may be read kMaxContexts at a time.
struct Windows {
  const int32_t* contexts;  // [count, slots], filled from the left and padded with kNoWord
  const int32_t* centers;
  const uint8_t* sizes;
  int64_t count;
  int64_t slots;
};

// The tokens that survive subsampling, with kNoWord between lines. The span's own are [first, end).
// Those before and after them reach as far as a window does, and then end with kNoWord.
struct KeptTokens {
  const int32_t* tokens;
  int first, end;
};

// Turns a span into windows. A sampler owns their memory, so each thread has its own sampler.
class Sampler {
 public:
  Sampler(const Sampling& sampling, const Blocks& blocks, int64_t epoch);

  // Subsamples around the block's own tokens [begin, end), and returns how many are words.
  // Throws std::out_of_range on an id outside the vocabulary.
  int64_t select(int64_t block, int64_t begin, int64_t end);

  KeptTokens kept_tokens() const { return {kept_.data(), first_, last_}; }

  // Both return the windows whose centers were selected, which stay valid until the next call.
  Samples draw(int noise_part);
  Windows draw_windows();

  // Lists the same windows without copying their contexts. `views` only ever grows, and the result
  // says how many of them are in use.
  size_t view_windows(std::vector<WindowView>& views) const;

  // A key for draws that belong to the whole selection and to no one token.
  uint64_t key_of_selection() const { return random_bits(~key_, origin_); }

  // Returns what draw().count would be, with much less work.
  int64_t count() const;

 private:
  struct Window {
    int left;
    int size;  // without the center
  };

  bool subsample(int32_t token, int64_t position, int slot);
  Window window_at(int center) const;
  int parts(Window window) const;
  size_t most_windows() const;
  template <typename Store>
  size_t store_windows(Store store) const;

  const Sampling sampling_;
  const Blocks blocks_;
  const uint64_t key_;
  const int32_t last_distinct_;  // later words have this one's threshold in `keep`

  // The tokens that survive subsampling, with the marks between lines. The centers are [first_,
  // last_).
  std::vector<int32_t> kept_;
  std::vector<uint64_t> draws_;
  std::vector<int> line_begin_, line_end_;
  int first_ = 0, last_ = 0;
  int64_t origin_ = 0;  // the selection's position in the corpus

  std::vector<int32_t> contexts_, centers_, negatives_;
  std::vector<uint8_t> sizes_;
  std::vector<uint64_t> negative_keys_;
};

}  // namespace mindvec
