// Enough of CUDA C to run spx's kernels on the host.
//
// Each thread of a block is a fiber. The 32 of a warp stop at each warp primitive, and go on once all have
// arrived. A warp runs as far as the next barrier before another starts, which exposes a missing one.
#include <setjmp.h>
#include <ucontext.h>

#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ alignas(16) static

using std::abs, std::isfinite, std::isinf, std::isnan, std::max, std::min, std::signbit;

static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

enum Stop { IN_WARP, AT_BARRIER, FINISHED, DIVERGED };

struct Fiber {
  char stack[1 << 14];
  jmp_buf place;  // a jump, unlike a switch of contexts, needs no system call
  bool started;
  Stop stop;
  int exchanges, barriers;
};

static Fiber fibers[256];
static jmp_buf scheduler;
static void (*kernel)();
// By turns, so that a quick thread does not overwrite what a slow one will read.
static unsigned offered[2][256], votes[2];

static void stop(Stop reason) {
  fibers[threadIdx.x].stop = reason;
  if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) {
    kernel();
    stop(FINISHED);
  }
}

static Stop resume(Fiber& fiber) {
  if (_setjmp(scheduler)) return fiber.stop;
  if (std::exchange(fiber.started, true)) _longjmp(fiber.place, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, serve, 0);
  setcontext(&context);
  return DIVERGED;
}

// What the 32 lanes offered.
static const unsigned* exchange(unsigned mask, unsigned value) {
  assert(mask == 0xffffffffu);
  unsigned* table = offered[fibers[threadIdx.x].exchanges++ % 2];
  table[threadIdx.x] = value;
  stop(IN_WARP);
  return table + threadIdx.x / 32 * 32;
}

// Run `count` things in one order or the other. They must all stop for one reason.
template <class Run> static Stop run_all(unsigned count, bool backwards, Run run) {
  Stop common = run(backwards ? count - 1 : 0);
  for (unsigned k = 1; k < count; k++) common = run(backwards ? count - 1 - k : k) == common ? common : DIVERGED;
  return common;
}

static bool run_block(bool backwards) {
  for (Fiber& fiber : fibers) fiber.exchanges = fiber.barriers = 0;
  auto run_warp = [=](unsigned warp) {
    Stop stop = IN_WARP;
    while (stop == IN_WARP) {
      stop = run_all(32, backwards, [=](unsigned lane) { return resume(fibers[threadIdx.x = 32 * warp + lane]); });
    }
    return stop;
  };
  for (int barrier = 0;; barrier++) {
    votes[barrier % 2] = 0;
    if (Stop stop = run_all(blockDim.x / 32, backwards, run_warp); stop != AT_BARRIER) return stop == FINISHED;
  }
}

template <class... Types, size_t... K>
void call(void (*function)(Types...), void** arguments, std::index_sequence<K...>) {
  function(*(Types*)arguments[K]...);
}

// Returns 0, 1 if threads diverged at a barrier or in a warp, or 2 if an argument has the wrong size.
template <class... Types>
int launch(void (*function)(Types...), void** arguments, const long* sizes, const long* plan) {
  auto [count, columns, rows, threads, cooperating, backwards] = *(const long(*)[6])plan;
  long expected[] = {sizeof(Types)...};
  if (count != sizeof...(Types) || memcmp(sizes, expected, sizeof expected)) return 2;
  static auto* called = function;
  static void** given;
  given = arguments, kernel = [] { call(called, given, std::index_sequence_for<Types...>()); };
  gridDim.x = columns, gridDim.y = rows, blockDim.x = threads;
  for (long step = 0; step < columns * rows; step++) {
    long block = backwards ? columns * rows - 1 - step : step;
    blockIdx.x = block % columns, blockIdx.y = block / columns;
    if (cooperating && !run_block(backwards)) return 1;
    for (long k = 0; k < threads && !cooperating; k++) threadIdx.x = backwards ? threads - 1 - k : k, kernel();
  }
  return 0;
}

}  // namespace emulation

inline int __syncthreads_or(int vote) {
  unsigned& votes = emulation::votes[emulation::fibers[threadIdx.x].barriers++ % 2];
  votes |= vote != 0;
  emulation::stop(emulation::AT_BARRIER);
  return votes;
}
inline void __syncthreads() { __syncthreads_or(0); }
inline void __syncwarp() { emulation::exchange(0xffffffffu, 0); }
template <class T> T __ldcs(const T* place) { return *place; }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }

inline unsigned __shfl_sync(unsigned mask, unsigned value, int source) {
  return emulation::exchange(mask, value)[source & 31];
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const unsigned* offered = emulation::exchange(mask, vote != 0);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= offered[lane] << lane;
  return votes;
}

// Only the types that CUDA offers.
#define ATOMIC_ADD(T) inline T atomicAdd(T* place, T value) { return std::exchange(*place, *place + value); }
#define ATOMIC_WORD(T)                                                                        \
  ATOMIC_ADD(T)                                                                               \
  inline T atomicMin(T* place, T value) { return std::exchange(*place, (T)min(*place, value)); } \
  inline T atomicCAS(T* place, T old, T value) { return *place == old ? std::exchange(*place, value) : +*place; }
ATOMIC_ADD(float) ATOMIC_ADD(double) ATOMIC_ADD(int) ATOMIC_WORD(unsigned) ATOMIC_WORD(unsigned long long)
