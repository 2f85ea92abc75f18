// Regroups windows into the Panels of kernels/layout.py.
#include <algorithm>

#include "common/mindvec.h"

using namespace mindvec;

int mindvec_pack_panels(const Samples* samples, int64_t height, int64_t width, int32_t* contexts,
                        uint8_t* pairs) {
  if (height < 1 || samples->count % height) return kBadArgument;
  std::fill_n(pairs, samples->count * width, 0);
  for (int64_t first = 0; first < samples->count; first += height) {
    std::fill_n(contexts, width, samples->centers[first]);
    int64_t found = 0;
    for (int64_t row = 0; row < height; ++row) {
      const int32_t* words = samples->contexts + (first + row) * samples->slots;
      for (int64_t slot = 0; slot < samples->slots && words[slot] != kNoWord; ++slot) {
        int64_t at = found;  // no early exit, so that the search is branch-free
        for (int64_t other = 0; other < found; ++other)
          at = contexts[other] == words[slot] ? other : at;
        if (at == width) return kBadArgument;
        found += at == found;
        contexts[at] = words[slot];
        ++pairs[at * height + row];
      }
    }
    contexts += width;
    pairs += width * height;
  }
  return kOk;
}
