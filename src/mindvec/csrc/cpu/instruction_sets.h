#pragma once

#include "cpu/band_update.h"
#include "cpu/panel_update.h"
#include "cpu/path_update.h"
#include "cpu/row_merge.h"
#include "cpu/update.h"
#include "cpu/word_means.h"

namespace mindvec {

struct InstructionSet {
  const char* name;
  Update* update;
  PanelUpdate* panel_update;
  RowMerge* row_merge;
  ComposeWords* compose_words;
  SpreadChanges* spread_changes;
  PathUpdate* path_update;
  BandUpdate* band_update;
};

// Returns the builds for mindvec_instruction_set(index). Past the last set, all fields are null.
InstructionSet find_instruction_set(int64_t index);

}  // namespace mindvec
