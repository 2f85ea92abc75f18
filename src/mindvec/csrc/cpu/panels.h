#pragma once

#include <vector>

#include "cpu/panel_update.h"
#include "sampler/sampler.h"

namespace mindvec {

// A RowList that owns its memory.
struct RowBuffer {
  std::vector<int32_t> ids, starts;
  std::vector<Row> rows;

  int size() const { return starts.back(); }
  RowList view() const { return {ids.data(), rows.data(), starts.data()}; }
};

// A span is cut into `strands` equal parts, and a group takes `run` consecutive windows from each.
struct Grouping {
  int strands, run;
  int size() const { return strands * run; }
};

// Sorts a span's windows into panels and draws their negatives. Each thread has its own PanelMaker.
class PanelMaker {
 public:
  PanelMaker(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
             const Method& method);

  // `key` seeds the negatives. The windows must last until they are trained.
  void make(const Windows& windows, uint64_t key, int noise_part);

  // Updates the tables for each panel of the last call to make().
  void train(PanelUpdate* update, float rate, const Anchors& anchors, Tally& tally);

  // The rows are the tables' own, unless a caller points them elsewhere before training. An input
  // id from vocab_size on is a row of the subword table.
  RowBuffer inputs, targets, negatives;

 private:
  Row row_in(float* table, int64_t id) const { return Row(table) + id * row_bytes_; }

  bool has_context_words() const { return method_.is_cbow && subwords_.table; }

  int first_input_of(int panel) const {
    return inputs.starts[has_context_words() ? words_of_panel_[panel] : panel * kPanelWindows];
  }

  void choose_order();
  void order_windows(Grouping grouping);
  int negatives_for(int pairs, int windows) const;
  int multiplicity_of(const int32_t* order, int count) const;
  int64_t find_multiplicities();
  void list_windows();
  void draw_negatives(uint64_t key, int noise_part);
  void list_context_words();
  void add_subwords();
  void find_rows();
  void prefetch_first_rows() const;
  void list_upcoming();

  const Tables tables_;
  const Subwords subwords_;
  const Sampling sampling_;
  const Method method_;
  const int64_t row_bytes_;

  int64_t panel_count_ = 0;
  int max_negatives_ = 0;
  Grouping grouping_{};
  RowBuffer words_, upcoming_;
  Windows windows_{};
  std::vector<int32_t> interleaved_, order_;  // window numbers, before and after sorting
  std::vector<int32_t> multiplicities_;
  std::vector<int32_t> words_of_panel_, context_starts_, context_groups_;  // for ContextWords
  std::vector<float> scratch_, word_rows_;
  std::vector<Row> window_rows_;
};

}  // namespace mindvec
