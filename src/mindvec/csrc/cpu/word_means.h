#pragma once

#include "cpu/panel_update.h"

namespace mindvec {

// Parts are prefetched this many rows ahead, so their list may be read that far past its end.
// Spreading prefetches too, because other threads take frequent rows away in the meantime.
constexpr int kPartsAhead = 16;

// The words of one batch of panels, each with a row that stands for all its rows (word_rows.h).
struct WordMeans {
  RowList parts;  // a group for each word: its own row, and then its subwords' rows
  int count;
  Row means;   // [count]: the panels train these rows
  Row starts;  // [count]: the means as they were composed
  int64_t row_bytes;
  bool is_fixed_point;
};

// Writes the mean of each word's parts to `means` and to `starts`.
using ComposeWords = void(const WordMeans& words);

// Adds the change of each word's mean to each of its parts, times that part's share. `shares` has
// kRowMultiple spare values, and is overwritten.
using SpreadChanges = void(const WordMeans& words, float* shares);

// word_means.cc, compiled once for each instruction set.
ComposeWords compose_words_vnni, compose_words_avx512, compose_words_avx2, compose_words_baseline;
SpreadChanges spread_changes_vnni, spread_changes_avx512, spread_changes_avx2,
    spread_changes_baseline;

}  // namespace mindvec
