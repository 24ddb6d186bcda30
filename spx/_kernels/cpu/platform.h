/* One-line stand-ins for what a compiler or a system may lack. */
#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#define release_workers() omp_pause_resource_all(omp_pause_soft)
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#define release_workers()
#endif

#ifdef _WIN32
#include <windows.h>
#define yield_cpu() SwitchToThread()
#else
#include <sched.h>
#define yield_cpu() sched_yield()
#endif

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
#else
#define HAS(feature) 0
#endif
#define RUNS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
#define RUNS_AVX512 (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512cd"))
