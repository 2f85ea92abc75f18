// Trains one span at a time with shared negatives. Each thread has its own SpanTrainer.
#pragma once
#include "cpu/word_rows.h"

namespace mindvec {

class SpanTrainer {
 public:
  SpanTrainer(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
              const Method& method)
      : has_subwords_(subwords.table),
        words_(tables, subwords, sampling.vocab_size, method.fixed_one) {
    makers_.emplace_back(tables, sampling, method, has_subwords_);
  }

  // `key` seeds the negatives. The windows must last until they are trained.
  void make(const Windows& windows, uint64_t key, int noise_part) {
    for (PanelMaker& maker : makers_) maker.make(windows, key++, noise_part);
    if (has_subwords_) words_.list(makers_);
  }

  // Calls visit(list, is_output) for each list of the tables' rows that the span uses. The visitor
  // may point the rows elsewhere.
  template <typename Visit>
  void for_each_list(Visit visit) {
    if (has_subwords_) visit(words_.parts, false);
    for (PanelMaker& maker : makers_) {
      if (!has_subwords_) visit(maker.inputs, false);
      visit(maker.targets, true);
      visit(maker.negatives, true);
    }
  }

  void train(const InstructionSet& builds, float rate, const Anchors& anchors, Tally& tally) {
    const auto train_panels = [&](int first, int end) {
      for (PanelMaker& maker : makers_)
        maker.train(first, end, builds.panel_update, rate, anchors, tally);
    };
    for (PanelMaker& maker : makers_) maker.list_upcoming();
    if (!has_subwords_) return train_panels(0, makers_[0].panel_count());
    for (int batch = 0; batch < words_.batch_count(); ++batch) {
      words_.compose(batch, builds);
      train_panels(words_.first_panel_of(batch), words_.first_panel_of(batch + 1));
      words_.spread(batch, builds, rate);
    }
  }

 private:
  const bool has_subwords_;
  std::vector<PanelMaker> makers_;
  WordRows words_;
};

}  // namespace mindvec
