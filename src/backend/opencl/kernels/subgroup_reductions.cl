// After reduction_groups.cl, where a reduction group is a whole work-group, and has floats.
// Each subgroup combines its own in registers, so only one of them goes through local memory.

#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

// A Reduce comes here only if it sums.
#define IN_SUBGROUP_COMBINE sub_group_reduce_add
#define IN_SUBGROUP_SUM sub_group_reduce_add
#define IN_SUBGROUP_fmax sub_group_reduce_max

#undef DEFINE_GROUP_REDUCTION
#define DEFINE_GROUP_REDUCTION(name, combine)                                     \
  INLINE Value OWN(name)(const LineWorker me, __local Value* memory, Value own) { \
    own = IN_SUBGROUP_##combine(own);                                             \
    if (get_sub_group_local_id() == 0) memory[get_sub_group_id()] = own;          \
    barrier(CLK_LOCAL_MEM_FENCE);                                                 \
    Value total = memory[0];                                                      \
    for (uint other = 1; other < get_num_sub_groups(); ++other) {                 \
      total = combine(total, memory[other]);                                      \
    }                                                                             \
    return total;                                                                 \
  }
