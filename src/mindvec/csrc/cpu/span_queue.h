// Hands out spans so that each thread keeps to one part of the noise distribution.
//
// Five of the seven rows that a window brings into cache are negatives. If all threads drew from
// all words, half of those rows would have to come out of another core's cache, which between
// chiplets or sockets is slower than memory. The spans therefore take the parts in turn, and a
// thread takes the spans of its own part. It takes another part's span only when that part falls
// behind, so the negatives follow the whole distribution whatever the threads' speeds.
#pragma once

#include <atomic>
#include <vector>

namespace mindvec {

class SpanQueue {
 public:
  // `first_part` should vary from call to call, or a corpus of one span would see only one part.
  SpanQueue(size_t spans, size_t parts, size_t first_part)
      : spans_(spans), parts_(parts), first_part_(first_part % parts), next_(parts) {
    for (size_t part = 0; part < parts; ++part) next_[part] = (part + parts - first_part_) % parts;
  }

  int part_of(size_t span) const { return (first_part_ + span) % parts_; }

  // Returns the next span for this thread, or the number of spans if none is left.
  size_t take(size_t thread) {
    while (!all_taken()) {
      size_t part = thread % parts_, behind = part;
      for (size_t other = 0; other < parts_; ++other) {
        if (next_[other] < next_[behind]) behind = other;
      }
      if (next_[part] >= spans_ || next_[part] > next_[behind] + kLongestLead * parts_)
        part = behind;
      const size_t span = next_[part].fetch_add(parts_);
      if (span < spans_) return span;
    }
    return spans_;
  }

 private:
  static constexpr size_t kLongestLead = 2;

  bool all_taken() const {
    for (const auto& next : next_) {
      if (next < spans_) return false;
    }
    return true;
  }

  const size_t spans_, parts_, first_part_;
  std::vector<std::atomic<size_t>> next_;
};

}  // namespace mindvec
