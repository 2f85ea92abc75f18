// Trains one span at a time with shared negatives or a tree. Each thread has its own SpanTrainer.
#pragma once

#include <optional>

#include "cpu/bands.h"
#include "cpu/tree_trainer.h"
#include "cpu/word_rows.h"

namespace mindvec {

class SpanTrainer {
 public:
  SpanTrainer(const Tables& tables, const Subwords& subwords, const Sampling& sampling,
              const Method& method)
      : has_subwords_(subwords.table),
        words_(tables, subwords, sampling.vocab_size, method.fixed_one) {
    if (tables.tree) {
      const int64_t racers = method.is_lockstep ? 1 : method.threads;
      tree_.emplace(tables, subwords, sampling.vocab_size, method.is_cbow, racers);
      return;
    }
    makers_.emplace_back(tables, sampling, method, has_subwords_);
    if (method.has_bands) bands_.emplace(tables, sampling, method);
    if (!tables.cbow_table) return;
    Tables of_cbow = tables;
    Method cbow = method;
    of_cbow.output_table = tables.cbow_table, cbow.is_cbow = true;
    makers_.emplace_back(of_cbow, sampling, cbow, has_subwords_);
  }

  // Returns false if the span must be trained as windows, which make() takes.
  bool make_bands(const KeptTokens& kept, uint64_t key, int noise_part) {
    return is_of_bands_ = bands_ && bands_->make(kept, key, noise_part);
  }

  // `key` seeds the negatives. The windows must last until they are trained. Only the joint model
  // reads `cbow_windows`.
  void make(const Windows& windows, const Windows& cbow_windows, uint64_t key, int noise_part) {
    is_of_bands_ = false;
    if (tree_) return tree_->make(windows);
    makers_[0].make(windows, key, noise_part);
    if (makers_.size() > 1) makers_[1].make(cbow_windows, key + 1, noise_part);
    if (has_subwords_) words_.list(makers_);
  }

  // Calls visit(list, table) for each list of the tables' rows that the span uses. The visitor may
  // point the rows elsewhere.
  template <typename Visit>
  void for_each_list(Visit visit) {
    if (tree_) return tree_->for_each_list(visit);
    if (is_of_bands_) {
      visit(bands_->inputs, kInputRows);
      visit(bands_->targets, kOutputRows);
      return visit(bands_->negatives, kOutputRows);
    }
    if (has_subwords_) visit(words_.parts, kInputRows);
    for (PanelMaker& maker : makers_) {
      const TableNumber outputs = &maker == &makers_[0] ? kOutputRows : kCbowRows;
      if (!has_subwords_) visit(maker.inputs, kInputRows);
      visit(maker.targets, outputs);
      visit(maker.negatives, outputs);
    }
  }

  // The joint model tallies only skip-gram's pairs and loss.
  void train(const InstructionSet& builds, float rate, const Anchors& anchors, Tally& tally) {
    if (tree_) return tree_->train(builds, rate, anchors, tally);
    if (is_of_bands_) return bands_->train(builds.band_update, rate, tally);
    const auto train_panels = [&](int first, int end) {
      makers_[0].train(first, end, builds.panel_update, rate, anchors, tally);
      Tally ignored{};
      if (makers_.size() > 1)
        makers_[1].train(first, end, builds.panel_update, rate, anchors, ignored);
    };
    for (PanelMaker& maker : makers_) maker.list_upcoming();
    if (!has_subwords_) return train_panels(0, most_panels(makers_));
    for (int batch = 0; batch < words_.batch_count(); ++batch) {
      words_.compose(batch, builds);
      train_panels(words_.first_panel_of(batch), words_.first_panel_of(batch + 1));
      words_.spread(batch, builds, rate);
    }
  }

 private:
  const bool has_subwords_;
  std::vector<PanelMaker> makers_;  // one, or for the joint model skip-gram's and then CBOW's
  WordRows words_;
  std::optional<TreeTrainer> tree_;
  std::optional<BandMaker> bands_;
  bool is_of_bands_ = false;  // the span that was made last
};

}  // namespace mindvec
