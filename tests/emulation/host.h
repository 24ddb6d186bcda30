// Enough of CUDA C to run spx's kernels on the host.
//
// A warp runs as 32 fibers. Each stops at a warp primitive, and all go on once all have arrived.
// No kernel uses shared memory across warps but CuPy's reductions, which stop at __syncthreads.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __shared__ alignas(16) static

using std::abs, std::isfinite, std::isinf, std::isnan, std::max, std::min, std::signbit;

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

struct Fiber {
  jmp_buf place;  // a jump, unlike a switch of contexts, needs no system call
  char stack[1 << 16];
  bool started, finished;
  long stops;
  unsigned long long offered[2];  // by turns, so that a quick lane does not overwrite what a slow one will read
};

static Fiber fibers[32];
static jmp_buf scheduler;
static std::function<void()> kernel;
static unsigned group;  // how many threads stop together

static Fiber& self() { return fibers[threadIdx.x % group]; }

static void stop() {
  self().stops++;
  if (!_setjmp(self().place)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) {
    kernel();
    self().finished = true;
    stop();
  }
}

static void resume(Fiber& fiber) {
  if (_setjmp(scheduler)) return;
  if (std::exchange(fiber.started, true)) _longjmp(fiber.place, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

template <class T> T exchange(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= 8, "CUDA has no shuffle for this type");
  assert(mask == 0xffffffffu);
  int turn = self().stops % 2;
  memcpy(&self().offered[turn], &value, sizeof value);
  stop();
  memcpy(&value, &fibers[source].offered[turn], sizeof value);
  return value;
}

// Returns false if some threads of a group stopped while others had finished.
static bool run_group(unsigned first, bool backwards) {
  for (Fiber& fiber : fibers) fiber.finished = fiber.stops = 0;
  for (;;) {
    unsigned finished = 0;
    for (unsigned k = 0; k < group; k++) {
      threadIdx.x = first + (backwards ? group - 1 - k : k);
      resume(self());
      finished += self().finished;
    }
    if (finished) return finished == group;
  }
}

template <class... Types, size_t... K>
void call(void (*function)(Types...), void** arguments, std::index_sequence<K...>) {
  function(*(Types*)arguments[K]...);
}

// Returns 0, 1 if threads diverged at a barrier, or 2 if an argument has the wrong size.
template <class... Types>
int launch(void (*function)(Types...), void** arguments, const long* sizes, const long* plan) {
  auto [count, blocks, threads, together, backwards] = *(const long(*)[5])plan;
  long expected[] = {sizeof(Types)...};
  if (count != sizeof...(Types) || !std::equal(sizes, sizes + count, expected)) return 2;
  kernel = [=] { call(function, arguments, std::index_sequence_for<Types...>()); };
  gridDim.x = blocks, blockDim.x = threads, group = together;
  for (long step = 0; step < blocks * threads / group; step++) {
    long first = (backwards ? blocks * threads / group - 1 - step : step) * group;
    blockIdx.x = first / threads, threadIdx.x = first % threads;
    if (group == 1) kernel();
    else if (!run_group(threadIdx.x, backwards)) return 1;
  }
  return 0;
}

}  // namespace emulation

inline void __syncthreads() { emulation::stop(); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned step) {
  unsigned lane = threadIdx.x % 32;
  return emulation::exchange(mask, value, lane + step < 32 ? lane + step : lane);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned step) {
  unsigned lane = threadIdx.x % 32;
  return emulation::exchange(mask, value, lane >= step ? lane - step : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  int turn = emulation::self().stops % 2;
  emulation::exchange(mask, (unsigned long long)(vote != 0), 0);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= emulation::fibers[lane].offered[turn] << lane;
  return votes;
}

// Only the types that CUDA offers.
#define ATOMIC_ADD(T) inline T atomicAdd(T* place, T value) { return std::exchange(*place, *place + value); }
ATOMIC_ADD(float) ATOMIC_ADD(double) ATOMIC_ADD(unsigned long long)
