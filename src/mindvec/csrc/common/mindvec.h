// The C interface of the kernel library. It uses no MindSpore header, so ctypes can call all of it.
// backends/reference/skipgram.py states what each function computes.
#pragma once

#include <stdint.h>

#define MINDVEC_API extern "C" __attribute__((visibility("default")))

namespace mindvec {

// Marks a line's end in a block of tokens, and an empty slot in a window.
constexpr int32_t kNoWord = -1;

// The most contexts that share one draw of negatives. A wider window is split into several.
constexpr int kMaxContexts = 10;

// The most negatives of a window, which bounds the scratch space of an update.
constexpr int kMaxNegatives = 255;

// A window's output rows are scored and updated this many at a time.
constexpr int kGroupRows = 6;

// Updating several copies of a word from one score multiplies its rate. So if more contexts than
// this repeat one of the two before them, as in a log of plays, each context is trained separately.
constexpr int kMostRepeats = 2;

// A table's rows are a whole number of cache lines, so no loop needs a scalar tail. The spare
// columns start at zero and stay there, because every update is a sum of rows.
constexpr int kLineBytes = 64, kRowMultiple = kLineBytes / sizeof(float);

enum Status : int {
  kOk = 0,
  kBadArgument = 1,
  kBadToken = 2,
  kOutOfResources = 3,
  kCudaFailure = 4
};

// Neighbouring words with one count are equally likely negatives, and form a run. Walker's alias
// table has a column for each run and not for each word, so it stays in cache: a column gives its
// own run for a draw below `threshold`, and otherwise the run of the column `alias`.
struct NoiseColumn {
  uint32_t threshold;
  uint32_t alias;
  uint32_t first_word;
  uint32_t word_count;
};

// Where a center's contexts lie in its line.
enum Side : int64_t { kEarlier = -1, kBothSides = 0, kLater = 1 };

struct Sampling {
  const uint32_t* keep;      // [vocab_size]: a token survives if its 32-bit draw is at most this
  const NoiseColumn* noise;  // [noise_parts, noise_columns]: their mean is the noise distribution
  int64_t vocab_size;
  int64_t noise_parts;
  int64_t noise_columns;
  int64_t seed;
  int64_t window;
  int64_t negatives;
  int64_t slots;           // the most contexts in a window
  int64_t shortest_reach;  // a window reaches from this far up to `window`, at random
  Side side;
};

inline bool is_valid(const Sampling& sampling) {
  return 1 <= sampling.shortest_reach && sampling.shortest_reach <= sampling.window &&
         sampling.window <= INT16_MAX && 1 <= sampling.slots && sampling.slots <= kMaxContexts &&
         sampling.noise_parts >= 1 && kEarlier <= sampling.side && sampling.side <= kLater;
}

// Each row is `halo` tokens of the block before, the block's own tokens, and `halo` of the next.
struct Blocks {
  const int32_t* tokens;   // [count, length]
  const int32_t* indices;  // [count]: each block's place in the corpus
  int64_t count;
  int64_t length;
  int64_t halo;
};

// Windows with their negatives.
struct Samples {
  int32_t* contexts;   // [count, slots], filled from the left and padded with kNoWord
  int32_t* centers;    // [count]
  int32_t* negatives;  // [count, negative_count]
  int64_t count;
  int64_t slots;
  int64_t negative_count;
};

// A round's batches. Its rows are dealt to the steps in turn, and the places left over are padding.
// A row is a single window, or a panel: `height` windows of one block that share their negatives.
struct Batches {
  int32_t* contexts;   // [steps, rows, width]; a panel lists each of its contexts once
  int32_t* centers;    // of single windows: [steps, rows]
  int32_t* negatives;  // of single windows: [steps, rows, negative_count]
  int32_t* outputs;    // of panels: [steps, rows, height + negative_count], the centers first
  uint8_t* pairs;      // of panels: [steps, rows, width, height]: a context's copies in a window
  int64_t steps;
  int64_t rows;
  int64_t height;
  int64_t width;
  int64_t negative_count;
};

constexpr int kMaxPanelHeight = 24;

// The padding in a list of subwords belongs to this many owners, which follow the contexts' places.
constexpr int kSpareOwners = 256;

// MAX_RATE_TIMES_LOAD in backends/reference/skipgram.py.
constexpr float kMaxRateTimesLoad = 0.75;

// What is known of each batch of panels as a whole. kernels/layout.py describes the lists.
struct PanelLists {
  int32_t* context_firsts;  // [steps, rows * width]
  int32_t* output_firsts;   // [steps, rows * (height + negative_count)]
  float* window_shares;     // [steps, rows, height]
  float* load_factors;      // [steps, rows, height + negative_count]
  float* pair_count;        // [steps]
  int32_t* subword_rows;    // [steps, subword_capacity]; without subwords, null from here on
  int32_t* subword_firsts;  // [steps, subword_capacity]
  int32_t* subword_owners;  // [steps, subword_capacity]
  float* word_shares;       // [steps, rows, width]
  int64_t subword_capacity;
  int64_t is_cbow;  // then a window counts as one pair
};

// In fixed point each column holds two values, here and in the table of subwords.
struct Tables {
  float* input_table;   // [vocab_size, columns]
  float* output_table;  // [vocab_size, columns]
  int64_t columns;      // a multiple of kRowMultiple

  // The joint model trains each window by skip-gram and also by CBOW, whose output rows these are.
  float* cbow_table = nullptr;  // [vocab_size, columns]

  // With hierarchical softmax the output rows belong to the inner nodes of this tree. It has
  // 2 * parent + branch for each word and then for each inner node, and -1 for the root.
  const int32_t* tree = nullptr;
};

// A word's input is the mean of its own row and its subwords' rows. Without subwords, all three
// pointers are null.
struct Subwords {
  float* table;           // [subwords, columns]
  const int32_t* starts;  // [vocab_size + 1]: where each word's part of `rows` begins
  const int32_t* rows;    // row numbers in `table`
};

// L2-SP. Each pair adds, for its input row, strength / 2 * |row - start|^2 to the loss. An infinite
// strength freezes the row. Without L2-SP, both pointers are null.
struct Anchors {
  const float* start;      // [vocab_size, columns]
  const float* strengths;  // [vocab_size]
};

struct Method {
  int64_t threads;
  int64_t instruction_set;
  int64_t shares_negatives;  // within a panel; if 0 without a tree, all later fields must be 0
  int64_t is_cbow;
  int64_t is_lockstep;
  int64_t fixed_one;  // the int16 value that represents 1.0, or 0 for float tables
  int64_t has_bands;  // draws skip-gram's pairs as cpu/bands.h does
  double smoothing;
};

// The learning rate at evenly spaced points of a step. Between them it is interpolated linearly.
struct Rates {
  const float* knots;
  int64_t count;  // at least 2
};

struct Tally {
  double loss;   // summed over the pairs
  double pairs;  // (context, center) pairs
  double words;  // tokens before subsampling
};

}  // namespace mindvec

// Names the instruction sets that this processor can run, fastest first. Null follows the last.
MINDVEC_API const char* mindvec_instruction_set(int64_t index);

// Writes the blocks' windows to `out`, whose `count` is its capacity, and each block's number of
// windows to `counts`. Windows past the capacity are only counted.
MINDVEC_API int mindvec_draw(const mindvec::Sampling* sampling, const mindvec::Blocks* blocks,
                             int64_t epoch, const mindvec::Samples* out, int64_t* counts);

// Writes each block's number of windows to `counts`.
MINDVEC_API int mindvec_count(const mindvec::Sampling* sampling, const mindvec::Blocks* blocks,
                              int64_t epoch, int64_t threads, int64_t* counts);

// Draws the blocks' windows into batches. `counts` is what mindvec_count gives. Other counts, too
// few rows, or a panel with more contexts than `width` give kBadArgument.
MINDVEC_API int mindvec_draw_batches(const mindvec::Sampling* sampling,
                                     const mindvec::Blocks* blocks, int64_t epoch,
                                     const int64_t* counts, int64_t threads,
                                     const mindvec::Batches* out);

// Does the same with windows that are drawn already, of which each block has its own Samples.
MINDVEC_API int mindvec_pack_batches(const mindvec::Samples* blocks, int64_t block_count,
                                     int64_t threads, const mindvec::Batches* out);

// Fills `out` for batches of panels that are complete. `subwords` needs no table.
MINDVEC_API int mindvec_list_panels(const mindvec::Batches* panels,
                                    const mindvec::Subwords* subwords, int64_t threads,
                                    const mindvec::PanelLists* out);

// Updates the tables for one window after another.
MINDVEC_API int mindvec_update(const mindvec::Tables* tables, const mindvec::Samples* samples,
                               float rate, int64_t instruction_set, mindvec::Tally* tally);

// One step: draws the blocks' windows and updates the tables.
MINDVEC_API int mindvec_train(const mindvec::Tables* tables, const mindvec::Subwords* subwords,
                              const mindvec::Anchors* anchors, const mindvec::Sampling* sampling,
                              const mindvec::Blocks* blocks, int64_t epoch,
                              const mindvec::Rates* rates, const mindvec::Method* method,
                              mindvec::Tally* tally);
