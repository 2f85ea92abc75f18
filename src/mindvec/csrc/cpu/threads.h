// Threads that start together, and may wait for each other.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "common/status.h"

namespace mindvec {

class Barrier {
 public:
  explicit Barrier(int64_t threads) : threads_(threads) {}

  // Returns once all threads have arrived, or false as soon as one has failed.
  bool wait() {
    const int64_t arrival = ++arrivals_, goal = (arrival + threads_ - 1) / threads_ * threads_;
    const auto is_over = [&] { return arrivals_ >= goal || has_failed_; };
    if (arrival == goal) wake_all();
    for (int spin = 0; spin < kSpins && !is_over();) ++spin;
    if (!is_over()) {
      std::unique_lock<std::mutex> lock(mutex_);
      woken_.wait(lock, is_over);
    }
    return arrivals_ >= goal;
  }

  void fail() {
    has_failed_ = true;
    wake_all();
  }

 private:
  // A thread spins for about 0.1 ms, which outlasts most waits. Then it sleeps, since the one that
  // it waits for may need its core.
  static constexpr int kSpins = 200'000;

  void wake_all() {
    const std::lock_guard<std::mutex> lock(mutex_);
    woken_.notify_all();
  }

  const int64_t threads_;
  std::atomic<int64_t> arrivals_{0};
  std::atomic<bool> has_failed_{false};
  std::mutex mutex_;
  std::condition_variable woken_;
};

// Calls work(thread, barrier) on each thread, this one among them. Returns the worst status.
template <typename Work>
Status run_on_threads(int64_t threads, Work work) {
  Barrier barrier(threads);
  std::vector<Status> statuses(threads);
  const auto run = [&](int64_t thread) {
    statuses[thread] = run_for_status([&] { work(thread, barrier); });
    if (statuses[thread]) barrier.fail();
  };
  std::vector<std::thread> others;
  const Status started = run_for_status([&] {
    for (int64_t thread = 1; thread < threads; ++thread) others.emplace_back(run, thread);
  });
  if (started) barrier.fail();
  run(0);
  for (std::thread& other : others) other.join();
  return std::max(started, *std::max_element(statuses.begin(), statuses.end()));
}

}  // namespace mindvec
