// Chooses, at run time, among the builds of the sources in CMake's UPDATE_SOURCES.
#include "cpu/instruction_sets.h"

#include <vector>

namespace mindvec {
namespace {

#define MINDVEC_SET(name, build) \
  {name,                         \
   update_##build,               \
   panel_update_##build,         \
   row_merge_##build,            \
   compose_words_##build,        \
   spread_changes_##build,       \
   path_update_##build,          \
   band_update_##build}

std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> found;
#if defined(__x86_64__) && !defined(MINDVEC_LANES)  // a test that sets the lanes has one build
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512bw");
#if defined(MINDVEC_HAS_VNNI_BUILD)
  if (has_avx512 && __builtin_cpu_supports("avx512vnni"))
    found.push_back(MINDVEC_SET("avx512_vnni", vnni));
#endif
  if (has_avx512) found.push_back(MINDVEC_SET("avx512", avx512));
  if (has_avx2) found.push_back(MINDVEC_SET("avx2", avx2));
#endif
#if defined(__aarch64__)
  found.push_back(MINDVEC_SET("neon", baseline));
#else
  found.push_back(MINDVEC_SET("portable", baseline));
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
