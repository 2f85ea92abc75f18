// Chooses, at run time, among the builds of update.cc, panel_update.cc and row_merge.cc.
#include "cpu/instruction_sets.h"

#include <vector>

namespace mindvec {
namespace {

std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> found;
#if defined(__x86_64__) && !defined(MINDVEC_LANES)  // a test that sets the lanes has one build
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512bw");
#if defined(MINDVEC_HAS_VNNI_BUILD)
  if (has_avx512 && __builtin_cpu_supports("avx512vnni"))
    found.push_back({"avx512_vnni", update_vnni, panel_update_vnni, row_merge_vnni});
#endif
  if (has_avx512) found.push_back({"avx512", update_avx512, panel_update_avx512, row_merge_avx512});
  if (has_avx2) found.push_back({"avx2", update_avx2, panel_update_avx2, row_merge_avx2});
#endif
#if defined(__aarch64__)
  found.push_back({"neon", update_baseline, panel_update_baseline, row_merge_baseline});
#else
  found.push_back({"portable", update_baseline, panel_update_baseline, row_merge_baseline});
#endif
  return found;
}

}  // namespace

InstructionSet find_instruction_set(int64_t index) {
  static const std::vector<InstructionSet> usable = detect();
  return uint64_t(index) < usable.size() ? usable[index] : InstructionSet{};
}

}  // namespace mindvec

const char* mindvec_instruction_set(int64_t index) {
  return mindvec::find_instruction_set(index).name;
}
