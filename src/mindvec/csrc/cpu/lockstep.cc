#include "cpu/lockstep.h"

namespace mindvec {
namespace {

void prefetch_row(const char* row, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(row + at);
}

}  // namespace

void Lockstep::mark_rows(ThreadState& state, SpanTrainer& span) const {
  state.used.fill(0);
  span.for_each_list([&](const RowBuffer& list, uint32_t table) {
    for (int k = 0, size = list.size(); k < size; ++k) {
      const uint32_t mark = (2u * list.ids[k] + table) % kMarks;
      state.used[mark / 64] |= uint64_t(1) << mark % 64;
    }
  });
}

// Copies are allocated in pages, so that no copy moves when more are needed.
Row Lockstep::allocate_copy(ThreadState& state, size_t number) const {
  constexpr size_t kRowsPerPage = 256;
  const size_t lines = row_bytes_ / kLineBytes;
  if (number / kRowsPerPage == state.pages.size())
    state.pages.emplace_back(new Line[kRowsPerPage * lines]);
  return state.pages[number / kRowsPerPage][number % kRowsPerPage * lines].bytes;
}

void Lockstep::copy_shared_rows(ThreadState& state, SpanTrainer& span) const {
  state.shared.fill(0);
  for (const ThreadState& other : states_) {
    if (&other == &state) continue;
    for (size_t at = 0; at < state.shared.size(); ++at) state.shared[at] |= other.used[at];
  }

  size_t uses = 0;
  span.for_each_list([&](const RowBuffer& list, bool) { uses += list.size(); });
  state.uses.resize(uses + 1);
  state.places.assign(size_t(4) << (63 - __builtin_clzll(uses + 1)), -1);  // open addressing
  const uint32_t mask = state.places.size() - 1;
  state.copies.clear();

  span.for_each_list([&](RowBuffer& list, uint32_t table) {
    int count = 0;
    for (int k = 0, size = list.size(); k < size; ++k) {  // finds the shared rows without a branch
      const uint32_t mark = (2u * list.ids[k] + table) % kMarks;
      state.uses[count] = k;
      count += state.shared[mark / 64] >> mark % 64 & 1;
    }
    for (int use = 0; use < count; ++use) {
      const int k = state.uses[use];
      const uint32_t key = 2u * list.ids[k] + table;
      uint32_t at = key * 2654435761u >> 8 & mask;
      while (state.places[at] >= 0 && state.copies[state.places[at]].key != key)
        at = (at + 1) & mask;
      if (state.places[at] < 0) {
        state.places[at] = state.copies.size();
        state.copies.push_back({key, list.rows[k], allocate_copy(state, state.copies.size())});
        prefetch_row(list.rows[k], row_bytes_);
      }
      list.rows[k] = state.copies[state.places[at]].copy;
    }
  });
  for (const Copy& copy : state.copies) std::copy_n(copy.row, row_bytes_, copy.copy);
}

void Lockstep::merge_rows_of(int64_t thread) {
  std::vector<Copy>& own = states_[thread].merging;
  own.clear();
  for (const ThreadState& state : states_) {
    for (const Copy& copy : state.copies) {
      if (uint64_t(copy.key * 2654435761u) * states_.size() >> 32 == uint64_t(thread))
        own.push_back(copy);
    }
  }
  std::stable_sort(own.begin(), own.end(), [](Copy a, Copy b) { return a.key < b.key; });

  std::vector<Row>& copies = states_[thread].copies_of_row;
  for (size_t first = 0, end = 0; first < own.size(); first = end) {
    for (copies.clear(); end < own.size() && own[end].key == own[first].key; ++end) {
      prefetch_row(own[std::min(end + 6, own.size() - 1)].copy, row_bytes_);
      copies.push_back(own[end].copy);
    }
    merge_(own[first].row, copies.data(), copies.size(), row_bytes_, is_fixed_point_);
  }
}

}  // namespace mindvec
