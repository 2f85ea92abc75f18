// Trains one span at a time with hierarchical softmax. It is part of a SpanTrainer.
//
// Every window writes the nodes near the root, so their rows would travel between the cores all the
// time. A racing thread therefore trains its own copies of those rows, and adds a share of their
// changes to the table after each span.
#pragma once

#include "cpu/buffers.h"
#include "cpu/instruction_sets.h"
#include "sampler/sampler.h"

namespace mindvec {

class TreeTrainer {
 public:
  // `racers` is the number of threads that write the tables at the same time.
  TreeTrainer(const Tables& tables, const Subwords& subwords, int64_t vocab_size, bool is_cbow,
              int64_t racers);

  // Lists the rows that the windows use.
  void make(const Windows& windows);

  // As in SpanTrainer.
  template <typename Visit>
  void for_each_list(Visit visit) {
    visit(inputs_, kInputRows);
    visit(nodes_, kOutputRows);
  }

  void train(const InstructionSet& builds, float rate, const Anchors& anchors, Tally& tally);

 private:
  void list_paths(const Windows& windows);
  void list_inputs(const Windows& windows);
  void merge_copies(float rate);

  const Tables tables_;
  const Subwords subwords_;
  const int64_t vocab_size_, row_bytes_, racers_, copied_nodes_;
  const bool is_cbow_;

  RowBuffer inputs_, nodes_;  // as in Paths. An input's id from vocab_size on is a subword's
  std::vector<int32_t> windows_;
  std::vector<float> signs_;
  std::vector<int32_t> pairs_;  // of the span, for each copied node

  std::vector<float> memory_;
  float *copies_, *starts_, *scratch_;  // `starts_` has the copies as they were taken
};

}  // namespace mindvec
