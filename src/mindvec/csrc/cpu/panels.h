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

// A group is a run of samples from each of a few strands of the span.
struct Grouping {
  int strands, run;
  int size() const { return strands * run; }
};

// Deals a span's samples into panels and draws their negatives. Each thread has one.
class PanelMaker {
 public:
  PanelMaker(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
             const Method& method);

  // `key` seeds the negatives. The windows must last until they are trained.
  void deal(const Windows& samples, uint64_t key, int noise_part);

  // One gradient step for each panel that was dealt last.
  void train(PanelUpdate* update, float rate, const Anchors& anchors, Tally& tally);

  // The rows are the tables' own, unless a caller points them elsewhere before training. An input
  // id from vocab_size on is a row of the subword table.
  RowBuffer inputs, targets, negatives;

 private:
  Row row_in(float* table, int64_t id) const { return Row(table) + id * row_bytes_; }

  void choose_order();
  void order_samples(Grouping grouping);
  int negatives_for(int pairs, int samples) const;
  int multiplicity_of(const int32_t* order, int count) const;
  int64_t find_multiplicities();
  void list_samples();
  void draw_negatives(uint64_t key, int noise_part);
  void add_pieces();
  void find_rows();
  void fetch_first_rows() const;
  void list_upcoming();

  const Tables tables_;
  const Subwords subwords_;
  const Sampling sampling_;
  const Method method_;
  const int64_t row_bytes_;

  int64_t panel_count_ = 0;
  int most_negatives_ = 0;
  Grouping grouping_{};
  RowBuffer words_, upcoming_;
  Windows samples_{};
  std::vector<int32_t> dealt_, order_;  // of the samples: before and after their groups are sorted
  std::vector<int32_t> multiplicities_;
  std::vector<float> scratch_;
};

}  // namespace mindvec
