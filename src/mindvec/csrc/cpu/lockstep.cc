#include "cpu/lockstep.h"

namespace mindvec {
namespace {

void prefetch_row(const char* row, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(row + at);
}

// Returns the place of the key in an open-addressed table of indices, or else the free place for
// it.
template <typename KeyOf>
int32_t& place_of(uint32_t key, std::vector<int32_t>& places, KeyOf key_of) {
  const uint32_t mask = places.size() - 1;
  uint32_t at = key * 2654435761u >> 8 & mask;
  while (places[at] >= 0 && key_of(places[at]) != key) at = (at + 1) & mask;
  return places[at];
}

void clear_places(std::vector<int32_t>& places, size_t keys) {
  places.assign(size_t(4) << (63 - __builtin_clzll(keys + 1)), -1);
}

}  // namespace

void Lockstep::mark_rows(int64_t thread, int64_t turn, SpanTrainer& span) {
  Marks& used = states_[thread].used[turn % 3];
  used.fill(0);
  span.for_each_list([&](const RowBuffer& list, uint32_t table) {
    for (int k = 0, size = list.size(); k < size; ++k) {
      const uint32_t mark = (kTableCount * list.ids[k] + table) % kMarks;
      used[mark / 64] |= uint64_t(1) << mark % 64;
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

void Lockstep::copy_shared_rows(ThreadState& state, int64_t turn, SpanTrainer& span) const {
  state.shared.fill(0);
  for (const ThreadState& other : states_) {
    if (&other == &state) continue;
    for (size_t at = 0; at < state.shared.size(); ++at)
      state.shared[at] |= other.used[turn % 3][at];
  }

  size_t uses = 0;
  span.for_each_list([&](const RowBuffer& list, uint32_t) { uses += list.size(); });
  state.uses.resize(uses + 1);
  clear_places(state.places, uses);
  state.copies.clear();

  span.for_each_list([&](RowBuffer& list, uint32_t table) {
    int count = 0;
    for (int k = 0, size = list.size(); k < size; ++k) {  // finds the shared rows without a branch
      const uint32_t mark = (kTableCount * list.ids[k] + table) % kMarks;
      state.uses[count] = k;
      count += state.shared[mark / 64] >> mark % 64 & 1;
    }
    for (int use = 0; use < count; ++use) {
      const int k = state.uses[use];
      const uint32_t key = kTableCount * list.ids[k] + table;
      int32_t& place = place_of(key, state.places, [&](int at) { return state.copies[at].key; });
      if (place < 0) {
        place = state.copies.size();
        state.copies.push_back({key, list.rows[k], allocate_copy(state, state.copies.size())});
        prefetch_row(list.rows[k], row_bytes_);
      }
      list.rows[k] = state.copies[place].copy;
    }
  });
  for (const Copy& copy : state.copies) std::copy_n(copy.row, row_bytes_, copy.copy);
}

void Lockstep::merge_rows_of(int64_t thread) {
  ThreadState& own = states_[thread];
  std::vector<Merge>& merges = own.merging;
  merges.clear();
  for (const ThreadState& state : states_) {
    for (const Copy& copy : state.copies) {
      if (uint64_t(copy.key * 2654435761u) * states_.size() >> 32 == uint64_t(thread))
        merges.push_back({copy, -1, -1});
    }
  }
  clear_places(own.places, merges.size());
  for (int at = 0; at < int(merges.size()); ++at) {
    int32_t& first =
        place_of(merges[at].copy.key, own.places, [&](int k) { return merges[k].copy.key; });
    if (first < 0) {
      first = at;
    } else {
      merges[merges[first].last].next = at;
    }
    merges[first].last = at;
  }

  constexpr size_t kRowsAhead = 4;
  for (size_t first = 0; first < merges.size(); ++first) {
    if (const size_t later = first + kRowsAhead; later < merges.size() && merges[later].last >= 0) {
      prefetch_row(merges[later].copy.row, row_bytes_);
      for (int at = later; at >= 0; at = merges[at].next)
        prefetch_row(merges[at].copy.copy, row_bytes_);
    }
    if (merges[first].last < 0) continue;
    own.copies_of_row.clear();
    for (int at = first; at >= 0; at = merges[at].next)
      own.copies_of_row.push_back(merges[at].copy.copy);
    merge_(merges[first].copy.row, own.copies_of_row.data(), own.copies_of_row.size(), row_bytes_,
           is_fixed_point_);
  }
}

}  // namespace mindvec
