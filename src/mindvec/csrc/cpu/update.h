#pragma once

#include "common/mindvec.h"

namespace mindvec {

// Updates the tables for each window, and adds the loss and the pairs to `tally`.
using Update = void(const Tables& tables, const Samples& samples, float rate, Tally& tally);

// update.cc, compiled once for each instruction set.
Update update_vnni, update_avx512, update_avx2, update_baseline;

inline bool fits_update(const Tables& tables, int64_t slots, int64_t negatives) {
  return tables.columns > 0 && tables.columns % kRowMultiple == 0 && slots >= 1 &&
         slots <= kMaxContexts && negatives >= 1 && negatives <= kMaxNegatives;
}

}  // namespace mindvec
