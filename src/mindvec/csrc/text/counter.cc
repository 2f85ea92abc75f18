// Numbers and counts the distinct tokens of UTF-8 text. This is all of the per-token work of
// preparing a corpus, and a Python dict does it at a fraction of the speed in thrice the memory.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "common/sampling.h"
#include "common/status.h"

namespace mindvec {
namespace {

// The ASCII characters at which Python's str.split() splits.
constexpr uint64_t kSpaces = 0x1f0003e00;

bool is_space(unsigned char byte) { return byte <= ' ' && (kSpaces >> byte & 1); }

constexpr uint64_t kOnes = 0x0101010101010101;

// Returns the first `size` of eight bytes, padded with spaces, which no token holds.
uint64_t padded(uint64_t bytes, size_t size) {
  const uint64_t own = size < 8 ? (uint64_t(1) << 8 * size) - 1 : ~uint64_t(0);
  return (bytes & own) | (' ' * kOnes & ~own);
}

// Returns up to eight bytes of the text, with the first as the least significant.
uint64_t load(std::string_view text) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  uint64_t bytes = ' ' * kOnes;
  if (text.size() >= 8) {
    std::memcpy(&bytes, text.data(), 8);
  } else {
    std::memcpy(&bytes, text.data(), text.size());
  }
  return bytes;
}

// A token of fewer bytes than this is identified by its head and tail alone.
constexpr size_t kLongToken = 12;

struct Key {
  std::string_view token;
  uint64_t head;  // the first eight bytes
  uint32_t tail;  // the next four bytes; for a long token, 24 hash bits and a zero (never a space)
  uint32_t hash;
};

// Returns the key of the text's first token. The token's end is sought eight bytes at a time, so
// that no branch depends on the length of a short token.
Key key_at(std::string_view text) {
  size_t size = 0;
  while (true) {
    const uint64_t bytes = load(text.substr(size));
    const uint64_t low = (bytes - (' ' + 1) * kOnes) & ~bytes & 0x80 * kOnes;  // first byte <= ' '
    size += low ? __builtin_ctzll(low) / 8 : 8;
    if (low && (size == text.size() || is_space(text[size]))) break;
    size += low != 0;
  }
  const uint64_t head = padded(load(text), size);
  uint64_t hash = random_bits(0, head), next = ' ' * kOnes;
  for (size_t at = 8; at < size; at += 8) {
    hash = random_bits(hash, next = padded(load(text.substr(at)), size - at));
  }
  return {text.substr(0, size), head, uint32_t(size < kLongToken ? next : hash >> 40),
          uint32_t(hash)};
}

}  // namespace

// An open-addressed table. A short token costs one cache miss, since its slot holds all of it.
class Counter {
 public:
  // With `weights`, the text has no line feed, and each token counts as often as its weight says.
  int64_t add_text(std::string_view text, const int64_t* weights, int32_t* ids) {
    return for_batches(text, ids, [&](const Key* keys, int32_t* const* places, int count) {
      for (int k = 0; k < count; ++k) *places[k] = add(keys[k]);
      for (int k = 0; k < count; ++k) counts_[*places[k]] += weights ? *weights++ : 1;
    });
  }

  int64_t find_text(std::string_view text, int32_t* ids) const {
    return for_batches(text, ids, [&](const Key* keys, int32_t* const* places, int count) {
      for (int k = 0; k < count; ++k) *places[k] = slots_[place_of(keys[k])].id;
    });
  }

  void rank(int32_t* ids, int64_t size, int64_t wanted, bool sorts) const {
    const auto comes_first = [&](int32_t a, int32_t b) {
      return counts_[a] != counts_[b] ? counts_[a] > counts_[b] : spelling(a) < spelling(b);
    };
    std::nth_element(ids, ids + wanted, ids + size, comes_first);
    if (sorts) std::sort(ids, ids + wanted, comes_first);
  }

  std::string_view spelling(int32_t id) const {
    return {spellings_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }

  const std::vector<int64_t>& counts() const { return counts_; }

 private:
  struct Slot {
    uint64_t head;
    uint32_t tail;
    int32_t id = kNoWord;
  };

  static constexpr int kBatch = 64;

  // Writes kNoWord for each line feed, and lets `look_up` write the tokens' ids. A whole batch of
  // tokens is hashed before any is looked up, so that their slots can be prefetched.
  template <typename LookUp>
  int64_t for_batches(std::string_view text, int32_t* ids, LookUp look_up) const {
    int32_t* const first = ids;
    for (size_t at = 0; at < text.size();) {
      Key batch[kBatch];
      int32_t* places[kBatch];
      int count = 0;
      while (count < kBatch && at < text.size()) {
        if (is_space(text[at])) {
          *ids = kNoWord;
          ids += text[at++] == '\n';
          continue;
        }
        batch[count] = key_at(text.substr(at));
        __builtin_prefetch(&slots_[batch[count].hash & (slots_.size() - 1)]);
        at += batch[count].token.size();
        places[count++] = ids++;
      }
      look_up(batch, places, count);
    }
    return ids - first;
  }

  // Returns the token's slot, or the free slot that the token would get.
  size_t place_of(const Key& key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = key.hash & mask;
    for (; slots_[at].id != kNoWord; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.head == key.head && slot.tail == key.tail &&
          (key.token.size() < kLongToken || spelling(slot.id) == key.token)) {
        break;
      }
    }
    return at;
  }

  int32_t add(const Key& key) {
    const size_t at = place_of(key);
    if (slots_[at].id != kNoWord) return slots_[at].id;
    if (counts_.size() == INT32_MAX) throw std::length_error("distinct tokens");
    const int32_t id = counts_.size();
    slots_[at] = {key.head, key.tail, id};
    counts_.push_back(0);
    spellings_.insert(spellings_.end(), key.token.begin(), key.token.end());
    offsets_.push_back(spellings_.size());
    if (2 * counts_.size() > slots_.size()) grow();
    return id;
  }

  void grow() {
    const size_t size = 2 * slots_.size();
    slots_ = std::vector<Slot>();  // freed first: the spellings are enough to fill the new table
    slots_.resize(size);
    for (int32_t first = 0, end = counts_.size(), count; first < end; first += count) {
      Key keys[kBatch];
      count = std::min(kBatch, end - first);
      for (int k = 0; k < count; ++k) {
        keys[k] = key_at(spelling(first + k));
        __builtin_prefetch(&slots_[keys[k].hash & (size - 1)]);
      }
      for (int k = 0; k < count; ++k) {
        slots_[place_of(keys[k])] = {keys[k].head, keys[k].tail, first + k};
      }
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::vector<int64_t> counts_;
  std::vector<char> spellings_;
  std::vector<size_t> offsets_{0};
};

}  // namespace mindvec

using mindvec::Counter;

MINDVEC_API Counter* mindvec_counter_new() { return new Counter; }

MINDVEC_API void mindvec_counter_free(Counter* counter) { delete counter; }

// Writes an id for each token and kNoWord for each line feed; `ids` has room for `size` ids.
MINDVEC_API int mindvec_counter_add(Counter* counter, const char* text, int64_t size,
                                    const int64_t* weights, int32_t* ids, int64_t* written) {
  return mindvec::run_for_status(
      [&] { *written = counter->add_text({text, size_t(size)}, weights, ids); });
}

MINDVEC_API const int64_t* mindvec_counter_counts(const Counter* counter, int64_t* size) {
  *size = counter->counts().size();
  return counter->counts().data();
}

// Like mindvec_counter_add, but counts nothing, and writes kNoWord for a token that is new.
MINDVEC_API void mindvec_counter_find(const Counter* counter, const char* text, int64_t size,
                                      int32_t* ids, int64_t* written) {
  *written = counter->find_text({text, size_t(size)}, ids);
}

// Writes for each id one byte of a hash, which is unrelated to the token's place in the table.
MINDVEC_API void mindvec_counter_buckets(const Counter* counter, uint8_t* buckets) {
  for (size_t id = 0; id < counter->counts().size(); ++id) {
    buckets[id] = mindvec::random_bits(1, mindvec::key_at(counter->spelling(id)).hash) >> 56;
  }
}

// Puts the `wanted` most frequent of the ids first. Ties are broken by spelling.
MINDVEC_API int mindvec_counter_rank(const Counter* counter, int32_t* ids, int64_t size,
                                     int64_t wanted, int sorts) {
  return mindvec::run_for_status([&] { counter->rank(ids, size, wanted, sorts); });
}

// Writes each spelling and a space, unless `text` is null. Returns the bytes that they take.
MINDVEC_API int64_t mindvec_counter_spell(const Counter* counter, const int32_t* ids, int64_t count,
                                          char* text) {
  int64_t size = 0;
  for (int64_t k = 0; k < count; ++k) {
    const std::string_view spelling = counter->spelling(ids[k]);
    if (text) *std::copy(spelling.begin(), spelling.end(), text + size) = ' ';
    size += spelling.size() + 1;
  }
  return size;
}

// See `renumbered` in kernels/counter.py. `count` takes the length of `ids`, and returns that of
// `kept`.
MINDVEC_API int mindvec_renumber(const int32_t* ids, const int32_t* new_ids, int32_t* kept,
                                 int64_t distinct, int after_word, int64_t* count) {
  using mindvec::kNoWord;
  int64_t size = 0;
  for (int64_t at = 0, end = *count; at < end; ++at) {
    if (ids[at] < kNoWord || ids[at] >= distinct) return mindvec::kBadToken;
    if (ids[at] == kNoWord) {
      kept[size] = kNoWord;
      size += after_word || (size > 0 && kept[size - 1] != kNoWord);
      after_word = false;
    } else {
      const int32_t id = kept[size] = new_ids[ids[at]];
      size += id != kNoWord;
    }
  }
  *count = size;
  return mindvec::kOk;
}
