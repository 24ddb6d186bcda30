/* One-line stand-ins for what a compiler or a system may lack. */
#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#define release_workers() omp_pause_resource_all(omp_pause_soft)
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#define omp_get_num_threads() 1
#define omp_get_thread_limit() 1
#define omp_get_proc_bind() 0
#define release_workers()
#endif

#ifdef KMP_VERSION_MAJOR
#define HAS_LIBOMP 1
#else
#define HAS_LIBOMP 0
#endif

#ifdef _WIN32
#include <windows.h>
#define yield_cpu() SwitchToThread()
#define can_map(size) 1
#else
#include <sched.h>
#include <sys/mman.h>
#define yield_cpu() sched_yield()
#define can_map(size) (munmap(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), size) == 0)
#endif

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
#define RUNS_BASELINE (HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") && HAS("popcnt"))
#else
#define HAS(feature) 0
#define RUNS_BASELINE 1
#endif
#define RUNS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
#define RUNS_AVX512 (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512cd"))

#ifdef MADV_FREE
#define offer_back(pages, size) madvise(pages, size, MADV_FREE)
#else
#define offer_back(pages, size)
#endif

#include <time.h>
#ifdef __linux__
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#define CAN_STEER 1
#define this_thread() syscall(SYS_gettid)
#define this_clock(clock) pthread_getcpuclockid(pthread_self(), clock)
#define read_clock clock_gettime
#define WALL_CLOCK CLOCK_MONOTONIC
#else
#define CAN_STEER 0
#define this_thread() 0
#define this_clock(clock)
#define read_clock(clock, time) 0
#define WALL_CLOCK 0
#define cpu_set_t int
#define sched_getcpu() 0
#define sched_getaffinity(thread, size, set) 0
#define sched_setaffinity(thread, size, set) 0
#define CPU_ZERO(set)
#define CPU_SET(cpu, set)
#define CPU_CLR(cpu, set)
#define CPU_ISSET(cpu, set) 0
#endif
