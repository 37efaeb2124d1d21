// Kernels that run one after another, the links, in one launch. Their arguments are in a table.
//
// Each work-group draws a ticket, which stands for one work-group of one link, and then waits for
// the link before to finish. Those with earlier tickets are running already, so the wait ends
// however few work-groups the device holds at a time.

// execute/bound_chain.cpp writes these two. The counts go on from one launch to the next, and wrap.
typedef struct {
  uint finished_groups;
  uint awaited_start, awaited_groups;
  int kind;
  int first_ticket;
  int groups[3];
  int buffers[MAX_BASES];
  int words[MAX_WORDS];  // In the table, only as many as the link has.
} OWN(Link);

typedef struct {
  uint next_ticket;
  int end_tickets[LINK_COUNT];
  int link_starts[LINK_COUNT];  // In words from the table's start.
} OWN(Table);

#define LINK_AT(start) ((__global OWN(Link)*)((__global int*)table + (start)))

typedef __global uchar* OWN(Buffer);

// Whoever has awaited a count sees all that was written before it was raised. On NVIDIA, OpenCL's
// own fence orders memory only within a work-group.
INLINE void OWN(raise)(__global uint* count) {
#if HAS_PTX
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(count) : "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_inc(count);
#endif
}

INLINE void OWN(await)(volatile __global const uint* count, const uint goal) {
#if HAS_PTX
  uint seen;
  do {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(count) : "memory");
  } while (seen != goal);
#else
  while (*count != goal) continue;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}

#define FOR_SHARE(index, count) for (int index = item; index < (count); index += WORK_ITEMS)
#define BUFFER_PARAMETER(number) , const OWN(Buffer) buffer##number
#define KEEP_BUFFER(number) buffers[number] = buffer##number;
#define BASE(position) buffers[link.buffers[position]]
#define WORDS(vector) vload16(vector, link.words)

__kernel __attribute__((reqd_work_group_size(WORK_ITEMS, 1, 1))) void KERNEL_NAME(
    __global int* status, __global OWN(Table)* table,
    const uint earlier_launches FOR_BUFFERS(BUFFER_PARAMETER)) {
  __local union { ALL_LOCALS } locals;
  __local OWN(Buffer) buffers[BUFFER_COUNT];
  __local OWN(Link) link;
  __local int ticket, start;
  const int item = get_local_id(0);

  if (item == 0) ticket = atomic_inc(&table->next_ticket) - earlier_launches * get_num_groups(0);
  if (item == WORK_ITEMS - 1) {
    FOR_BUFFERS(KEEP_BUFFER)
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_SHARE(index, LINK_COUNT) {
    const int first = index == 0 ? 0 : table->end_tickets[index - 1];
    if (first <= ticket && ticket < table->end_tickets[index]) start = table->link_starts[index];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  __global OWN(Link)* const own = LINK_AT(start);
  FOR_SHARE(word, sizeof(link) / sizeof(int)) {
    ((__local int*)&link)[word] = ((__global const int*)own)[word];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int3 groups = (int3)(link.groups[0], link.groups[1], link.groups[2]);
  const int group = ticket - link.first_ticket;
  const int row = QUOTIENT(group, groups.x);
  const int8 place = (int8)(group - row * groups.x, REMAINDER(row, groups.y),
                            QUOTIENT(row, groups.y), 0, groups, 0);

  if (item == 0 && link.awaited_groups > 0) {
    OWN(await)(&LINK_AT(link.awaited_start)->finished_groups,
               (earlier_launches + 1) * link.awaited_groups);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  switch (link.kind) { RUN_LINKS }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (item == 0) OWN(raise)(&own->finished_groups);
  sign_off(status);
}
