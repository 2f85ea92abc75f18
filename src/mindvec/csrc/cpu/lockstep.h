// Deterministic training on several threads.
//
// The threads train one span each at a time. A span's windows are known beforehand, so the threads
// first tell each other which rows they will use. A row that only one thread uses is trained in
// place. Each thread copies its other rows, and after the spans the copies' changes are merged in
// the order of the threads. Spans are prepared two turns ahead, whenever a thread would wait.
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

  // Tells the other threads which rows this thread's span of that turn will use.
  void mark_rows(int64_t thread, int64_t turn, SpanTrainer& span);

  // Every thread calls this once a turn, after a barrier that followed the marking of that turn.
  // `prepare` makes and marks the span of two turns later, and fills the time in which this thread
  // would otherwise wait. Returns false if another thread has failed.
  template <typename Train, typename Prepare>
  bool take_turn(int64_t thread, int64_t turn, SpanTrainer& span, Barrier& barrier, Train train,
                 Prepare prepare) {
    copy_shared_rows(states_[thread], turn, span);
    train();
    const int64_t trained = barrier.arrive();
    const bool is_early = !barrier.is_open(trained);
    if (is_early) prepare();
    if (!barrier.wait(trained)) return false;
    merge_rows_of(thread);
    const int64_t merged = barrier.arrive();
    if (!is_early) prepare();
    return barrier.wait(merged);
  }

 private:
  // Rows whose ids are equal modulo this share a mark, which at worst costs a needless copy.
  static constexpr int kMarks = 1 << 17;
  using Marks = std::array<uint64_t, kMarks / 64>;

  struct Copy {
    uint32_t key;  // the row's id times kTableCount, plus the table's number
    Row row, copy;
  };

  // A copy that this thread merges. The copies of one row form a chain, in the order of the
  // threads.
  struct Merge {
    Copy copy;
    int32_t next, last;  // `last` is -1 except at the chain's start
  };

  struct alignas(64) Line {
    char bytes[kLineBytes];
  };

  struct alignas(64) ThreadState {
    Marks used[3],
        shared;  // `used` is by turn: a slow thread may still read those of two turns ago
    std::vector<Copy> copies;
    std::vector<Merge> merging;
    std::vector<Row> copies_of_row;
    std::vector<int32_t> uses, places;
    std::vector<std::unique_ptr<Line[]>> pages;
  };

  Row allocate_copy(ThreadState& state, size_t number) const;
  void copy_shared_rows(ThreadState& state, int64_t turn, SpanTrainer& span) const;
  void merge_rows_of(int64_t thread);

  const int64_t row_bytes_;
  const bool is_fixed_point_;
  RowMerge* const merge_;
  std::vector<ThreadState> states_;
};

}  // namespace mindvec
