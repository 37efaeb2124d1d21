// For a link with fewer work-items than its chain. The others are waiting at the usual barrier.
#define barrier(fences) asm volatile("barrier.sync 1, %0;" : : "n"(WORK_ITEMS) : "memory")
