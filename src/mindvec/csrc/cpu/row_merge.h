#pragma once

#include "cpu/panel_update.h"

namespace mindvec {

// Moves a row by the merged changes of its copies, and overwrites the copies.
using RowMerge = void(Row row, const Row* copies, int count, int64_t bytes, bool is_fixed_point);

// row_merge.cc, compiled once for each instruction set.
RowMerge row_merge_vnni, row_merge_avx512, row_merge_avx2, row_merge_baseline;

}  // namespace mindvec
