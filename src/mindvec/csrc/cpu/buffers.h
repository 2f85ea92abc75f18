// Memory that a thread keeps from one span to the next.
#pragma once

#include <stddef.h>

#include <vector>

#include "cpu/panel_update.h"

namespace mindvec {

// Numbers the tables. Subword rows count as part of the input table.
enum TableNumber : uint32_t { kInputRows, kOutputRows, kCbowRows, kTableCount };

template <typename T>
T* grown_to(std::vector<T>& values, size_t size) {
  if (values.size() < size) values.resize(size + size / 4);
  return values.data();
}

// A RowList that owns its memory.
struct RowBuffer {
  std::vector<int32_t> ids, starts{0};
  std::vector<Row> rows;

  int size() const { return starts.back(); }
  RowList view() const { return {ids.data(), rows.data(), starts.data()}; }

  // Points the rows at the ids' places in a table.
  void find_rows(float* table, uint32_t row_bytes) {
    Row* const found = grown_to(rows, size());
    const int32_t* const own = ids.data();
    for (int k = 0, count = size(); k < count; ++k)
      found[k] = Row(table) + uint64_t(uint32_t(own[k])) * row_bytes;
  }
};

// Returns room for that many floats, from the start of a cache line. If it has moved, it is zero.
inline float* aligned_room(std::vector<float>& memory, size_t floats) {
  if (memory.size() < floats + kRowMultiple) memory.assign(floats + kRowMultiple, 0);
  return memory.data() + -(uintptr_t(memory.data()) / 4) % kRowMultiple;
}

}  // namespace mindvec
