// After reduction_groups.cl, on NVIDIA, where lines are rows of floats. Each warp combines its
// values in registers, so a reduction group within one warp needs no barrier.

INLINE float OWN(from_other_lane)(const float own, const int mask) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
               : "=f"(other)
               : "f"(own), "r"(mask));
  return other;
}

#undef DEFINE_GROUP_REDUCTION
#define DEFINE_GROUP_REDUCTION(name, combine)                                     \
  INLINE Value OWN(name)(const LineWorker me, __local Value* memory, Value own) { \
    UNROLL for (int mask = 1; mask < min(GROUP_SIZE, 32); mask *= 2) {            \
      own = combine(own, OWN(from_other_lane)(own, mask));                        \
    }                                                                             \
    if (GROUP_SIZE <= 32) return own;                                             \
    memory[get_local_id(0)] = own;                                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                                 \
    Value total = memory[SLOT_OF(me, 0)];                                         \
    UNROLL for (int other = 32; other < GROUP_SIZE; other += 32) {                \
      total = combine(total, memory[SLOT_OF(me, other)]);                         \
    }                                                                             \
    return total;                                                                 \
  }
