// mindvec_train under the calling convention of MindSpore's "aot" custom operators.
#include "common/mindvec.h"

namespace {

// The operands, in the order of backends/cpu/backend.py. Settings come as a tensor, because
// attributes need MindSpore's C++ ABI.
enum Operand {
  kInputTable,
  kOutputTable,
  kCbowTable,
  kSubwordTable,
  kSubwordStarts,
  kSubwordRows,
  kStart,
  kStrengths,
  kKeep,
  kNoise,
  kTree,
  kSettings,
  kTokens,
  kIndices,
  kEpoch,
  kRates,
  kTally,
  kOperands
};

struct Settings {
  int64_t seed, window, negatives, slots, shortest_reach, side, halo, has_subwords, has_anchors,
      is_joint, has_tree;
  mindvec::Method method;
};

}  // namespace

MINDVEC_API int mindvec_fused_step(int count, void** operands, int*, int64_t** shapes, const char**,
                                   void*, void*) {
  using namespace mindvec;
  if (count != kOperands) return kBadArgument;
  const Settings& settings = *static_cast<const Settings*>(operands[kSettings]);
  const Tables tables{static_cast<float*>(operands[kInputTable]),
                      static_cast<float*>(operands[kOutputTable]), shapes[kInputTable][1],
                      settings.is_joint ? static_cast<float*>(operands[kCbowTable]) : nullptr,
                      settings.has_tree ? static_cast<const int32_t*>(operands[kTree]) : nullptr};
  const Subwords subwords{static_cast<float*>(operands[kSubwordTable]),
                          static_cast<const int32_t*>(operands[kSubwordStarts]),
                          static_cast<const int32_t*>(operands[kSubwordRows])};
  const Anchors anchors{static_cast<const float*>(operands[kStart]),
                        static_cast<const float*>(operands[kStrengths])};
  const Subwords no_subwords{};
  const Anchors no_anchors{};
  const Sampling sampling{static_cast<const uint32_t*>(operands[kKeep]),
                          static_cast<const NoiseColumn*>(operands[kNoise]),
                          shapes[kKeep][0],
                          shapes[kNoise][0],
                          shapes[kNoise][1],
                          settings.seed,
                          settings.window,
                          settings.negatives,
                          settings.slots,
                          settings.shortest_reach,
                          Side(settings.side)};
  const Blocks blocks{static_cast<const int32_t*>(operands[kTokens]),
                      static_cast<const int32_t*>(operands[kIndices]), shapes[kTokens][0],
                      shapes[kTokens][1], settings.halo};
  const Rates rates{static_cast<const float*>(operands[kRates]), shapes[kRates][0]};
  return mindvec_train(&tables, settings.has_subwords ? &subwords : &no_subwords,
                       settings.has_anchors ? &anchors : &no_anchors, &sampling, &blocks,
                       *static_cast<const int32_t*>(operands[kEpoch]), &rates, &settings.method,
                       static_cast<Tally*>(operands[kTally]));
}
