// Runs a grid. The order is fixed, and as unkind as a GPU may be: a warp runs as far ahead of the
// others as the barriers allow, the order of warps and lanes keeps turning round, and blocks take
// turns in mid-sample.
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim;

namespace mindvec {
thread_local float4 held_rows[4096];  // the kernel's dynamic shared memory
}

namespace stand_in {
namespace {

constexpr unsigned kResidentBlocks = 16, kBarriersATurn = 8;
constexpr size_t kStackBytes = 32 << 10;

struct Barrier {
  unsigned arrived = 0, generation = 0;
  int line = 0;
};

struct Warp {
  Barrier barrier;
  uint32_t values[2][32];  // by generation, since a lane may be one exchange ahead
};

struct Fiber {
  jmp_buf context;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  const Barrier* awaited = nullptr;
  unsigned generation = 0;
  bool has_started = false, has_ended = false;

  bool can_run() const { return !has_ended && !(awaited && awaited->generation == generation); }
};

struct Block {
  explicit Block(unsigned threads) : fibers(threads), warps(threads / 32) {}
  std::vector<Fiber> fibers;
  std::vector<Warp> warps;
  Barrier barrier;
  jmp_buf scheduler;
};

Block* running;
std::function<void()> kernel;

void arrive(Barrier& barrier, unsigned size, int line) {
  if (barrier.arrived++ && barrier.line != line) fail("threads meet at different lines");
  barrier.line = line;
  Fiber& fiber = running->fibers[threadIdx.x];
  fiber.awaited = &barrier;
  fiber.generation = barrier.generation;
  if (barrier.arrived == size) barrier = {0, barrier.generation + 1, 0};
  if (!_setjmp(fiber.context)) _longjmp(running->scheduler, 1);
}

void run_fiber() {
  kernel();
  running->fibers[threadIdx.x].has_ended = true;
  _longjmp(running->scheduler, 1);
}

// Returns when the fiber waits or ends. Only its start pays for a system call.
__attribute__((noinline)) void resume(unsigned thread) {
  threadIdx = thread;
  if (_setjmp(running->scheduler)) return;
  Fiber& fiber = running->fibers[threadIdx.x];
  if (fiber.has_started) _longjmp(fiber.context, 1);
  fiber.has_started = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack.get(), 0, kStackBytes};
  makecontext(&start, run_fiber, 0);
  setcontext(&start);
}

// Takes every warp to the block's next barrier. Returns whether any could move.
bool advance(bool backwards) {
  const unsigned last = running->warps.size() - 1, generation = running->barrier.generation;
  bool moved = false;
  for (unsigned w = 0; w <= last; ++w) {
    for (bool again = true; again;) {
      again = false;
      for (unsigned lane = 0; lane < 32; ++lane) {
        const unsigned thread = backwards ? 32 * (last - w) + 31 - lane : 32 * w + lane;
        if (!running->fibers[thread].can_run()) continue;
        resume(thread);
        again = moved = true;
        if (running->barrier.generation != generation) return true;
      }
    }
  }
  return moved;
}

// Lets the threads of the system run one at a time, in a ring.
class Turns {
 public:
  explicit Turns(unsigned count) : wakers_(count), has_left_(count) {}

  void wait(unsigned own) {
    std::unique_lock<std::mutex> lock(mutex_);
    wakers_[own].wait(lock, [&] { return turn_ == own; });
  }

  void pass(unsigned own, bool leave) {
    const std::lock_guard<std::mutex> lock(mutex_);
    has_left_[own] = leave;
    do turn_ = (turn_ + 1) % wakers_.size();
    while (has_left_[turn_] && turn_ != own);
    wakers_[turn_].notify_one();
  }

 private:
  std::mutex mutex_;
  std::vector<std::condition_variable> wakers_;
  std::vector<bool> has_left_;
  unsigned turn_ = 0;
};

void run_block(unsigned index, size_t shared_bytes, Turns& turns, unsigned own_turn) {
  unsigned char* const shared = reinterpret_cast<unsigned char*>(mindvec::held_rows);
  memset(shared, 0xff, sizeof mindvec::held_rows);  // NaN
  Block block(blockDim.x);
  for (unsigned barriers = 1;; ++barriers) {
    running = &block;
    blockIdx = index;
    if (!advance(__builtin_parity(barriers * 2654435761u))) break;
    if (barriers % kBarriersATurn) continue;
    turns.pass(own_turn, false);
    turns.wait(own_turn);
  }
  for (const Fiber& fiber : block.fibers) {
    if (!fiber.has_ended) fail("a thread waits for others that never come");
  }
  for (size_t at = shared_bytes; at < sizeof mindvec::held_rows; ++at) {
    if (shared[at] != 0xff) fail("a write past the shared memory of the launch");
  }
}

}  // namespace

void fail(const char* why) {
  fprintf(stderr, "CUDA stand-in: %s\n", why);
  abort();
}

const uint32_t* exchange(unsigned mask, uint32_t value, int line) {
  if (mask != 0xffffffff) fail("only whole warps exchange values here");
  Warp& warp = running->warps[threadIdx.x / 32];
  uint32_t* const values = warp.values[warp.barrier.generation % 2];
  values[threadIdx.x % 32] = value;
  arrive(warp.barrier, 32, line);
  return values;
}

void wait_for_block(int line) { arrive(running->barrier, blockDim.x, line); }

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, std::function<void()> body) {
  kernel = body;
  blockDim = threads;
  const unsigned resident = std::min(blocks, kResidentBlocks);
  Turns turns(resident);
  std::vector<std::thread> processors;
  for (unsigned own = 0; own < resident; ++own) {
    processors.emplace_back([&, own] {
      turns.wait(own);
      for (unsigned at = own; at < blocks; at += resident) run_block(at, shared_bytes, turns, own);
      turns.pass(own, true);
    });
  }
  for (std::thread& processor : processors) processor.join();
}

}  // namespace stand_in
