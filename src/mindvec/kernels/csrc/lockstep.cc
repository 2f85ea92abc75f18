#include "lockstep.h"

namespace mindvec {
namespace {

template <typename Maker, typename Visit>
void for_each_list(Maker& panels, Visit visit) {
  visit(panels.inputs, 0);
  visit(panels.targets, 1);
  visit(panels.negatives, 1);
}

void prefetch_row(const char* row, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(row + at);
}

}  // namespace

void Lockstep::mark_rows(Desk& desk, const PanelMaker& panels) const {
  desk.used.fill(0);
  for_each_list(panels, [&](const RowBuffer& list, uint32_t table) {
    for (int k = 0, size = list.size(); k < size; ++k) {
      const uint32_t mark = (2u * list.ids[k] + table) % kMarks;
      desk.used[mark / 64] |= uint64_t(1) << mark % 64;
    }
  });
}

// In pages, so that no copy moves when more are needed.
Row Lockstep::room_for_copy(Desk& desk, size_t number) const {
  constexpr size_t kRowsAPage = 256;
  const size_t lines = row_bytes_ / kLineBytes;
  if (number / kRowsAPage == desk.pages.size())
    desk.pages.emplace_back(new Line[kRowsAPage * lines]);
  return desk.pages[number / kRowsAPage][number % kRowsAPage * lines].bytes;
}

void Lockstep::copy_shared_rows(Desk& desk, PanelMaker& panels) const {
  desk.shared.fill(0);
  for (const Desk& other : desks_) {
    if (&other == &desk) continue;
    for (size_t at = 0; at < desk.shared.size(); ++at) desk.shared[at] |= other.used[at];
  }

  const size_t uses = panels.inputs.size() + panels.targets.size() + panels.negatives.size();
  desk.uses.resize(uses + 1);
  desk.places.assign(size_t(4) << (63 - __builtin_clzll(uses + 1)), -1);  // open addressing
  const uint32_t mask = desk.places.size() - 1;
  desk.copies.clear();

  for_each_list(panels, [&](RowBuffer& list, uint32_t table) {
    int count = 0;
    for (int k = 0, size = list.size(); k < size; ++k) {  // first without a branch
      const uint32_t mark = (2u * list.ids[k] + table) % kMarks;
      desk.uses[count] = k;
      count += desk.shared[mark / 64] >> mark % 64 & 1;
    }
    for (int use = 0; use < count; ++use) {
      const int k = desk.uses[use];
      const uint32_t key = 2u * list.ids[k] + table;
      uint32_t at = key * 2654435761u >> 8 & mask;
      while (desk.places[at] >= 0 && desk.copies[desk.places[at]].key != key) at = (at + 1) & mask;
      if (desk.places[at] < 0) {
        desk.places[at] = desk.copies.size();
        desk.copies.push_back({key, list.rows[k], room_for_copy(desk, desk.copies.size())});
        prefetch_row(list.rows[k], row_bytes_);
      }
      list.rows[k] = desk.copies[desk.places[at]].copy;
    }
  });
  for (const Copy& copy : desk.copies) std::copy_n(copy.row, row_bytes_, copy.copy);
}

void Lockstep::merge_rows_of(int64_t thread) {
  std::vector<Copy>& own = desks_[thread].merging;
  own.clear();
  for (const Desk& desk : desks_) {
    for (const Copy& copy : desk.copies) {
      if (uint64_t(copy.key * 2654435761u) * desks_.size() >> 32 == uint64_t(thread))
        own.push_back(copy);
    }
  }
  std::stable_sort(own.begin(), own.end(), [](Copy a, Copy b) { return a.key < b.key; });

  std::vector<Row>& copies = desks_[thread].of_one_row;
  for (size_t first = 0, end = 0; first < own.size(); first = end) {
    for (copies.clear(); end < own.size() && own[end].key == own[first].key; ++end) {
      prefetch_row(own[std::min(end + 6, own.size() - 1)].copy, row_bytes_);
      copies.push_back(own[end].copy);
    }
    merge_(own[first].row, copies.data(), copies.size(), row_bytes_, is_fixed_point_);
  }
}

}  // namespace mindvec
