// A kernel with too few work-groups to hide the memory's latency asks early for what it will read.
// NVIDIA's driver ignores OpenCL's own prefetch().

#if PREFETCHES
#define PREFETCH(pointer) asm volatile("prefetch.global.L1 [%0];" : : "l"(pointer))
#else
#define PREFETCH(pointer)
#endif

#define CACHE_LINE_BYTES 128
