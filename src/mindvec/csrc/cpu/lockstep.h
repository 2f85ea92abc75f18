// Deterministic training on several threads.
//
// The threads train one span each at a time. A span's windows are known beforehand, so the threads
// first tell each other which rows they will use. A row that only one thread uses is trained in
// place. Each thread copies its other rows, and after the spans the copies' changes are merged in
// the order of the threads.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "cpu/row_merge.h"
#include "cpu/span_trainer.h"
#include "cpu/threads.h"

namespace mindvec {

class Lockstep {
 public:
  Lockstep(int64_t threads, int64_t row_bytes, bool is_fixed_point, RowMerge* merge)
      : row_bytes_(row_bytes), is_fixed_point_(is_fixed_point), merge_(merge), states_(threads) {}

  // Every thread calls this once per span, after making its panels. Returns false if another thread
  // has failed.
  template <typename Train>
  bool train_span(int64_t thread, SpanTrainer& span, Barrier& barrier, Train train) {
    mark_rows(states_[thread], span);
    if (!barrier.wait()) return false;
    copy_shared_rows(states_[thread], span);
    train();
    if (!barrier.wait()) return false;
    merge_rows_of(thread);
    return true;
  }

 private:
  // Rows whose ids are equal modulo this share a mark, which at worst costs a needless copy.
  static constexpr int kMarks = 1 << 17;
  using Marks = std::array<uint64_t, kMarks / 64>;

  struct Copy {
    uint32_t key;  // twice the row's id, plus 1 in the output table
    Row row, copy;
  };

  struct alignas(64) Line {
    char bytes[kLineBytes];
  };

  struct alignas(64) ThreadState {
    Marks used, shared;
    std::vector<Copy> copies, merging;
    std::vector<Row> copies_of_row;
    std::vector<int32_t> uses, places;
    std::vector<std::unique_ptr<Line[]>> pages;
  };

  void mark_rows(ThreadState& state, SpanTrainer& span) const;
  Row allocate_copy(ThreadState& state, size_t number) const;
  void copy_shared_rows(ThreadState& state, SpanTrainer& span) const;
  void merge_rows_of(int64_t thread);

  const int64_t row_bytes_;
  const bool is_fixed_point_;
  RowMerge* const merge_;
  std::vector<ThreadState> states_;
};

}  // namespace mindvec
