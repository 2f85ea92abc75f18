// Numbers and counts the distinct tokens of UTF-8 text. This is all of the per-token work of
// preparing a corpus, and a Python dict does it at a fraction of the speed in thrice the memory.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "sampling.h"
#include "status.h"

namespace mindvec {
namespace {

// The ASCII characters at which Python's str.split() splits.
constexpr uint64_t kSpaces = 0x1f0003e00;

bool is_space(unsigned char byte) { return byte <= ' ' && (kSpaces >> byte & 1); }

// The first eight bytes, padded with spaces, which no token holds.
uint64_t prefix_of(std::string_view token) {
  uint64_t prefix = 0x2020202020202020;
  std::memcpy(&prefix, token.data(), std::min(token.size(), sizeof prefix));
  return prefix;
}

uint32_t hash_of(std::string_view token, uint64_t prefix) {
  uint64_t hash = random_bits(0, prefix);
  for (size_t at = 8; at < token.size(); at += 8)
    hash = random_bits(hash, prefix_of(token.substr(at)));
  return hash;
}

}  // namespace

// An open-addressed table. A slot holds its token's prefix, so a short token costs one cache miss.
class Counter {
 public:
  int64_t add_text(std::string_view text, int32_t* ids) {
    int32_t* const first = ids;
    for (size_t at = 0; at < text.size();) {
      if (is_space(text[at])) {
        if (text[at++] == '\n') *ids++ = kNoWord;
        continue;
      }
      const size_t begin = at;
      while (at < text.size() && !is_space(text[at])) ++at;
      *ids++ = add(text.substr(begin, at - begin));
    }
    return ids - first;
  }

  std::string_view spelling(int32_t id) const {
    return {spellings_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }

  const std::vector<int64_t>& counts() const { return counts_; }

 private:
  struct Slot {
    uint64_t prefix;
    uint32_t hash;
    int32_t id = kNoWord;
  };

  int32_t add(std::string_view token) {
    const uint64_t prefix = prefix_of(token);
    const uint32_t hash = hash_of(token, prefix);
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    for (; slots_[at].id != kNoWord; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.prefix == prefix && slot.hash == hash &&
          (token.size() < sizeof prefix || spelling(slot.id) == token)) {
        ++counts_[slot.id];
        return slot.id;
      }
    }
    if (counts_.size() == INT32_MAX) throw std::length_error("distinct tokens");
    const int32_t id = counts_.size();
    slots_[at] = {prefix, hash, id};
    counts_.push_back(1);
    spellings_.insert(spellings_.end(), token.begin(), token.end());
    offsets_.push_back(spellings_.size());
    if (2 * counts_.size() > slots_.size()) grow();
    return id;
  }

  void grow() {
    std::vector<Slot> larger(2 * slots_.size());
    const size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.id == kNoWord) continue;
      size_t at = slot.hash & mask;
      while (larger[at].id != kNoWord) at = (at + 1) & mask;
      larger[at] = slot;
    }
    slots_.swap(larger);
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

// Writes an id for each token and kNoWord for each line feed; `ids` has room for `size` of them.
MINDVEC_API int mindvec_counter_add(Counter* counter, const char* text, int64_t size, int32_t* ids,
                                    int64_t* written) {
  return mindvec::run_for_status([&] { *written = counter->add_text({text, size_t(size)}, ids); });
}

MINDVEC_API const int64_t* mindvec_counter_counts(const Counter* counter, int64_t* size) {
  *size = counter->counts().size();
  return counter->counts().data();
}

MINDVEC_API const char* mindvec_counter_spelling(const Counter* counter, int64_t id,
                                                 int64_t* size) {
  const std::string_view spelling = counter->spelling(id);
  *size = spelling.size();
  return spelling.data();
}
