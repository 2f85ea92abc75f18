// Memory that a thread keeps from one span to the next.
#pragma once

#include <stddef.h>

#include <vector>

#include "cpu/panel_update.h"

namespace mindvec {

// Numbers the tables. Subword rows count as part of the input table.
enum TableNumber : uint32_t { kInputRows, kOutputRows, kCbowRows, kTableCount };

// A RowList that owns its memory.
struct RowBuffer {
  std::vector<int32_t> ids, starts{0};
  std::vector<Row> rows;

  int size() const { return starts.back(); }
  RowList view() const { return {ids.data(), rows.data(), starts.data()}; }
};

template <typename T>
T* grown_to(std::vector<T>& values, size_t size) {
  if (values.size() < size) values.resize(size + size / 4);
  return values.data();
}

// Returns room for that many floats, from the start of a cache line. If it has moved, it is zero.
inline float* aligned_room(std::vector<float>& memory, size_t floats) {
  if (memory.size() < floats + kRowMultiple) memory.assign(floats + kRowMultiple, 0);
  return memory.data() + -(uintptr_t(memory.data()) / 4) % kRowMultiple;
}

}  // namespace mindvec
