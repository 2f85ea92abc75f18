// The C interface's sampling and updating: each alone, and both fused on several threads.
#include <algorithm>
#include <vector>

#include "common/objective.h"
#include "cpu/instruction_sets.h"
#include "cpu/lockstep.h"
#include "cpu/span_queue.h"
#include "cpu/threads.h"
#include "sampler/sampler.h"

namespace mindvec {
namespace {

// The length of a span. Its windows fit the L2 cache, and a thread that finds no span left waits
// for well under a millisecond.
constexpr int64_t kSpanTokens = 2048;

// A span's first panels cannot be prefetched, so spans are longer with shared negatives. In
// lockstep they are shorter, because the threads must merge often enough even on a small corpus.
// Wide windows shorten a span too, since each is split into many.
int64_t span_tokens(const Method& method, const Tables& tables, const Sampling& sampling,
                    const Blocks& blocks) {
  constexpr int64_t kMinSpansPerThread = 64, kMinSpanTokens = 256;
  if (!method.shares_negatives && !tables.tree) return kSpanTokens;
  int64_t tokens = 2 * kSpanTokens / (1 + sampling.window / (4 * kMaxContexts));
  if (!method.is_lockstep) return tokens;
  const int64_t per_thread = blocks.count * blocks.length / method.threads;
  tokens /= 2;
  while (tokens > kMinSpanTokens && per_thread < kMinSpansPerThread * tokens) tokens /= 2;
  return tokens;
}

struct Span {
  int64_t block, begin, end;
};

// Spans take the blocks in turn, which mixes distant parts of the corpus more finely than
// shuffling whole blocks does. The padding at a block's end gets no span.
std::vector<Span> cut_spans(const Blocks& blocks, int64_t tokens = kSpanTokens) {
  const int64_t own = blocks.length - 2 * blocks.halo;
  std::vector<Span> spans;
  for (int64_t begin = 0; begin < own; begin += tokens) {
    const int64_t end = std::min(begin + tokens, own);
    for (int64_t block = 0; block < blocks.count; ++block) {
      const int32_t* tokens = blocks.tokens + block * blocks.length + blocks.halo;
      if (std::any_of(tokens + begin, tokens + end, [](int32_t id) { return id != kNoWord; })) {
        spans.push_back({block, begin, end});
      }
    }
  }
  return spans;
}

bool fits_sampler(const Sampling& sampling, const Blocks& blocks) {
  return is_valid(sampling) && blocks.length > 2 * blocks.halo;
}

void append(const Samples& samples, const Samples& out, int64_t at) {
  const int64_t count = std::min(samples.count, out.count - at);
  std::copy_n(samples.contexts, count * out.slots, out.contexts + at * out.slots);
  std::copy_n(samples.centers, count, out.centers + at);
  std::copy_n(samples.negatives, count * out.negative_count,
              out.negatives + at * out.negative_count);
}

bool fits_method(const Method& method, const Tables& tables, const Subwords& subwords,
                 const Anchors& anchors) {
  const bool is_plain = !method.is_cbow && !method.is_lockstep && !method.fixed_one &&
                        !method.smoothing && !subwords.table && !anchors.strengths &&
                        !tables.cbow_table;
  return method.threads >= 1 && !(method.is_cbow && tables.cbow_table) &&
         (method.shares_negatives || is_plain || tables.tree) &&
         !(tables.tree && (method.fixed_one || method.smoothing || tables.cbow_table)) &&
         !(anchors.strengths && (subwords.table || method.fixed_one));
}

bool fits_bands(const Method& method, const Tables& tables, const Subwords& subwords,
                const Sampling& sampling) {
  const bool is_skip_gram = !method.is_cbow && !tables.cbow_table && !subwords.table;
  const bool has_usual_windows = sampling.shortest_reach == 1 && sampling.side == kBothSides;
  return !method.has_bands ||
         (is_skip_gram && has_usual_windows && method.fixed_one && !method.smoothing &&
          band_targets_for(sampling.window) <= kMaxBandTargets);
}

// What the threads of one call of mindvec_train share.
struct Job {
  const Tables& tables;
  const Subwords& subwords;
  const Anchors& anchors;
  const Sampling& sampling;
  const Blocks& blocks;
  int64_t epoch;
  const Rates& rates;
  const Method& method;
  InstructionSet builds;
  std::vector<Span> spans;
};

// A thread's scratch memory for one span.
class Worker {
 public:
  explicit Worker(const Job& job)
      : span(job.tables, job.subwords, job.sampling, job.method),
        job_(job),
        sampler_(job.sampling, job.blocks, job.epoch) {
    if (!job.tables.cbow_table || job.sampling.side == kBothSides) return;
    Sampling mirrored = job.sampling;
    mirrored.side = Side(-mirrored.side);
    cbow_sampler_.emplace(mirrored, job.blocks, job.epoch);
  }

  // Past the last span there are no panels.
  void make_panels(size_t at, int noise_part, Tally& tally) {
    const bool has_span = at < job_.spans.size();
    if (has_span) select(at, tally);
    const uint64_t key = sampler_.key_of_selection();
    if (has_span && span.make_bands(sampler_.kept_tokens(), key, noise_part)) return;
    const Windows windows = has_span ? sampler_.draw_windows() : Windows{};
    span.make(windows, has_span && cbow_sampler_ ? draw_cbow_windows(at) : windows, key,
              noise_part);
  }

  void train_panels(size_t at, Tally& tally) {
    span.train(job_.builds, rate_of(at), job_.anchors, tally);
  }

  void train_windows(size_t at, int noise_part, Tally& tally) {
    select(at, tally);
    job_.builds.update(job_.tables, sampler_.draw(noise_part), rate_of(at), tally);
  }

  SpanTrainer span;

 private:
  void select(size_t at, Tally& tally) {
    const Span& own = job_.spans[at];
    tally.words += sampler_.select(own.block, own.begin, own.end);
  }

  Windows draw_cbow_windows(size_t at) {
    const Span& own = job_.spans[at];
    cbow_sampler_->select(own.block, own.begin, own.end);
    return cbow_sampler_->draw_windows();
  }

  float rate_of(size_t at) const { return rate_at(job_.rates, double(at) / job_.spans.size()); }

  const Job& job_;
  Sampler sampler_;

  // Skip-gram's input is the center, and CBOW's inputs are the contexts. So if the joint model's
  // windows have one side, CBOW takes the other side, and both predict in one direction.
  std::optional<Sampler> cbow_sampler_;
};

// The threads share the tables without locks (Hogwild: Niu et al., 2011). Two that write one row at
// once can lose part of an update, which training tolerates.
Tally train_hogwild(const Job& job, int64_t thread, SpanQueue& queue) {
  Worker worker(job);
  Tally tally{};
  for (size_t at; (at = queue.take(thread)) < job.spans.size();) {
    if (job.method.shares_negatives || job.tables.tree) {
      worker.make_panels(at, queue.part_of(at), tally);
      worker.train_panels(at, tally);
    } else {
      worker.train_windows(at, queue.part_of(at), tally);
    }
  }
  return tally;
}

Tally train_in_lockstep(const Job& job, int64_t thread, int64_t threads, const SpanQueue& queue,
                        Lockstep& lockstep, Barrier& barrier) {
  Worker workers[2] = {Worker(job), Worker(job)};
  Tally tally{};
  const auto prepare = [&](int64_t turn) {
    const size_t at = turn * threads + thread;
    workers[turn % 2].make_panels(at, queue.part_of(at), tally);
    lockstep.mark_rows(thread, turn, workers[turn % 2].span);
  };
  prepare(0), prepare(1);
  bool is_well = barrier.wait(barrier.arrive());
  for (int64_t turn = 0; is_well && size_t(turn * threads) < job.spans.size(); ++turn) {
    Worker& worker = workers[turn % 2];
    const auto train = [&] { worker.train_panels(turn * threads + thread, tally); };
    is_well =
        lockstep.take_turn(thread, turn, worker.span, barrier, train, [&] { prepare(turn + 2); });
  }
  return tally;
}

}  // namespace
}  // namespace mindvec

using namespace mindvec;

int mindvec_draw(const Sampling* sampling, const Blocks* blocks, int64_t epoch, const Samples* out,
                 int64_t* counts) {
  if (!fits_sampler(*sampling, *blocks) || sampling->noise_parts != 1 ||
      out->slots != sampling->slots || out->negative_count != sampling->negatives) {
    return kBadArgument;
  }
  return run_for_status([&] {
    Sampler sampler(*sampling, *blocks, epoch);
    std::fill_n(counts, blocks->count, 0);
    int64_t total = 0;
    for (const Span& span : cut_spans(*blocks)) {
      sampler.select(span.block, span.begin, span.end);
      if (total < out->count) append(sampler.draw(0), *out, total);
      const int64_t count = sampler.count();
      counts[span.block] += count;
      total += count;
    }
  });
}

int mindvec_update(const Tables* tables, const Samples* samples, float rate,
                   int64_t instruction_set, Tally* tally) {
  Update* const update = find_instruction_set(instruction_set).update;
  if (!update || !fits_update(*tables, samples->slots, samples->negative_count))
    return kBadArgument;
  *tally = {};
  update(*tables, *samples, rate, *tally);
  return kOk;
}

int mindvec_train(const Tables* tables, const Subwords* subwords, const Anchors* anchors,
                  const Sampling* sampling, const Blocks* blocks, int64_t epoch, const Rates* rates,
                  const Method* method, Tally* tally) {
  const InstructionSet builds = find_instruction_set(method->instruction_set);
  if (!builds.name || rates->count < 2 || !fits_sampler(*sampling, *blocks) ||
      !fits_update(*tables, sampling->slots, sampling->negatives) ||
      !fits_method(*method, *tables, *subwords, *anchors) ||
      !fits_bands(*method, *tables, *subwords, *sampling)) {
    return kBadArgument;
  }
  *tally = {};
  std::vector<Span> spans = cut_spans(*blocks, span_tokens(*method, *tables, *sampling, *blocks));
  if (spans.empty()) return kOk;
  Method started = *method;  // with only the threads that get a span
  const int64_t threads = started.threads = std::min<int64_t>(spans.size(), method->threads);
  const Job job{*tables, *subwords, *anchors, *sampling, *blocks,
                epoch,   *rates,    started,  builds,    std::move(spans)};
  const bool is_lockstep = method->is_lockstep && threads > 1;
  SpanQueue queue(job.spans.size(), sampling->noise_parts, blocks->indices[0] + epoch);
  Lockstep lockstep(is_lockstep ? threads : 0, tables->columns * sizeof(float), method->fixed_one,
                    builds.row_merge);
  std::vector<Tally> tallies(threads);

  const Status status = run_on_threads(threads, [&](int64_t thread, Barrier& barrier) {
    tallies[thread] = is_lockstep
                          ? train_in_lockstep(job, thread, threads, queue, lockstep, barrier)
                          : train_hogwild(job, thread, queue);
  });
  for (const Tally& part : tallies) {
    *tally = {tally->loss + part.loss, tally->pairs + part.pairs, tally->words + part.words};
  }
  return status;
}
