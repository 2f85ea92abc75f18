// Subwords, for the panels.
//
// A word has about twenty rows, and neighbouring windows share most of their words. So a batch of
// panels composes each of its words once, into a row of this thread's own. The panels train that
// row as they would train a word without subwords. Then its change is added to each of the word's
// rows once.
#pragma once

#include <algorithm>

#include "cpu/instruction_sets.h"
#include "cpu/panels.h"

namespace mindvec {

// The makers of a causal joint model have different windows, and so may differ in their panels.
inline int most_panels(const std::vector<PanelMaker>& makers) {
  return std::max(makers.front().panel_count(), makers.back().panel_count());
}

class WordRows {
 public:
  WordRows(const Tables& tables, const Subwords& subwords, int64_t vocab_size, bool is_fixed_point);

  // Cuts the span's panels into batches, lists the words of each, and points the makers' inputs at
  // the words' rows.
  void list(std::vector<PanelMaker>& makers);

  int batch_count() const { return first_panels_.size() - 1; }
  int first_panel_of(int batch) const { return first_panels_[batch]; }

  void compose(int batch, const InstructionSet& builds) const;
  void spread(int batch, const InstructionSet& builds, float rate);

  // A group for each word of each batch. An id from vocab_size on is a row of the subword table.
  RowBuffer parts;

 private:
  void list_words(std::vector<PanelMaker>& makers);
  void list_parts();
  WordMeans words_of(int batch) const;

  const Tables tables_;
  const Subwords subwords_;
  const int64_t vocab_size_, row_bytes_;
  const bool is_fixed_point_;

  std::vector<int32_t> first_panels_, first_words_;  // of each batch, and then the ends
  std::vector<int32_t> words_, pairs_;  // of all batches; the pairs in which each word is an input
  Row means_ = nullptr, starts_ = nullptr;
  std::vector<float> memory_, loads_, shares_;
};

}  // namespace mindvec
