// Hashes the character n-grams of words, and numbers the distinct hashes. See kernels/ngrams.py.
#include <vector>

#include "common/status.h"

// Writes the polynomial hashes modulo 2^64 of each word's n-grams: the shortest first, and those of
// one length from left to right. The words lie end to end in `codes`.
MINDVEC_API void mindvec_hash_ngrams(const uint32_t* codes, const int64_t* sizes, int64_t words,
                                     int64_t shortest, int64_t longest, uint64_t* hashes) {
  constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  for (int64_t word = 0; word < words; codes += sizes[word++]) {
    for (int64_t length = shortest; length <= longest; ++length) {
      for (int64_t first = 0; first + length <= sizes[word]; ++first) {
        uint64_t hash = 0;
        for (int64_t at = first; at < first + length; ++at) hash = (hash + codes[at]) * kMultiplier;
        *hashes++ = hash;
      }
    }
  }
}

// Numbers the hashes in the order in which they first appear. `distinct` has room for all of them.
// `count` takes the length of `hashes`, and returns that of `distinct`.
MINDVEC_API int mindvec_number_hashes(const uint64_t* hashes, int32_t* ids, uint64_t* distinct,
                                      int64_t* count) {
  return mindvec::run_for_status([&] {
    constexpr int64_t kAhead = 16;
    int bits = 10;
    std::vector<int32_t> slots(size_t(1) << bits, -1);
    const auto slot_of = [&](uint64_t hash) -> int32_t& {
      size_t at = hash >> (64 - bits);
      while (slots[at] >= 0 && distinct[slots[at]] != hash) at = (at + 1) & (slots.size() - 1);
      return slots[at];
    };
    int32_t found = 0;
    for (int64_t k = 0, size = *count; k < size; ++k) {
      if (k + kAhead < size) __builtin_prefetch(&slots[hashes[k + kAhead] >> (64 - bits)]);
      int32_t& slot = slot_of(hashes[k]);
      if (slot < 0) {
        if (found == INT32_MAX) throw std::length_error("distinct n-grams");
        distinct[slot = found++] = hashes[k];
      }
      ids[k] = slot;
      if (2 * size_t(found) > slots.size()) {
        slots.assign(size_t(1) << ++bits, -1);
        for (int32_t id = 0; id < found; ++id) slot_of(distinct[id]) = id;
      }
    }
    *count = found;
  });
}
