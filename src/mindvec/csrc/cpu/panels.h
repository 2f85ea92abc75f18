#pragma once

#include <vector>

#include "cpu/buffers.h"
#include "sampler/sampler.h"

namespace mindvec {

// Returns the number of a panel's negatives, from the mean number of pairs in its windows.
int shared_negatives_for(double mean_pairs, int negatives_per_pair);

// Draws the ids of the negatives, whose `starts` are set.
void draw_shared_negatives(const Sampling& sampling, uint64_t key, int noise_part,
                           RowBuffer& negatives);

PanelOptions panel_options(const Tables& tables, const Method& method, float rate,
                           const Anchors& anchors, float* scratch);

// A span is cut into `strands` equal parts, and a group takes `run` consecutive windows from each.
struct Grouping {
  int strands, run;
  int size() const { return strands * run; }
};

// Sorts a span's windows into panels and draws their negatives. Each thread has its own PanelMaker.
class PanelMaker {
 public:
  // With subwords, the caller finds the inputs' rows (word_rows.h).
  PanelMaker(const Tables& tables, const Sampling& sampling, const Method& method,
             bool has_subwords);

  // `key` seeds the negatives. The windows must last until they are trained.
  void make(const Windows& windows, uint64_t key, int noise_part);

  int panel_count() const { return panel_count_; }

  // Must be called once the rows are final, and before train().
  void list_upcoming();

  // Updates the tables for the panels [first, end) of the last call to make(), where they exist.
  void train(int first, int end, PanelUpdate* update, float rate, const Anchors& anchors,
             Tally& tally);

  // The rows are the tables' own, unless a caller points them elsewhere before training.
  RowBuffer inputs, targets, negatives;

  // With subwords, an input word weighs in its window's mean as much as it has rows.
  std::vector<int32_t> input_weights;

 private:
  Row row_in(float* table, int64_t id) const { return Row(table) + id * row_bytes_; }

  void choose_order();
  void order_windows(Grouping grouping);
  int negatives_for(int pairs, int windows) const;
  int multiplicity_of(const int32_t* order, int count) const;
  int64_t find_multiplicities();
  void list_windows();
  void draw_negatives(uint64_t key, int noise_part);
  void prefetch_first_rows() const;

  const Tables tables_;
  const Sampling sampling_;
  const Method method_;
  const bool has_subwords_;
  const int64_t row_bytes_;

  int64_t panel_count_ = 0;
  int max_negatives_ = 0;
  Grouping grouping_{};
  RowBuffer upcoming_;
  Windows windows_{};
  std::vector<int32_t> interleaved_, order_;  // window numbers, before and after sorting
  std::vector<int32_t> multiplicities_;
  std::vector<float> scratch_;
};

}  // namespace mindvec
