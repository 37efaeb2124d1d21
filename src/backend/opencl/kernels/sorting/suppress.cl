// Non-maximum suppression. A work-group takes one list of candidates, which are sorted by their
// scores, in batches. A launch takes the candidates from FIRST_STEP to END_STEP.

#define WORKERS (WORK_ITEMS / BATCH)

// As top, left, bottom and right.
INLINE float4 OWN(box)(PARAMETERS, const int at) {
  const float4 corners = READ_boxes(4 * at);
  const int2 is_swapped = corners.hi < corners.lo;
  return (float4)(select(corners.lo, corners.hi, is_swapped),
                  select(corners.hi, corners.lo, is_swapped));
}

// Rounded as `reference` does it: an overlap of exactly 0.5 must stay exactly that.
INLINE float OWN(overlap)(const float4 a, const float4 b) {
#pragma OPENCL FP_CONTRACT OFF
  const float2 sides = select(a.hi, b.hi, b.hi < a.hi) - select(a.lo, b.lo, a.lo < b.lo);
  if (sides.x <= 0 || sides.y <= 0) return 0;
  const float areas = (a.s2 - a.s0) * (a.s3 - a.s1) + (b.s2 - b.s0) * (b.s3 - b.s1);
  return exact_quotient(sides.x * sides.y, areas - sides.x * sides.y);
}

#define HIDES(kept, box) (OWN(overlap)(box, kept) > READ_max_overlap(0))

typedef struct {
  float4 batch[BATCH];
  uint rivals[WORK_ITEMS];  // A bit for each earlier one of the batch that would hide a candidate.
  int is_hidden[WORK_ITEMS];
} OWN(Locals);

// The bits of those in the batch that are kept.
INLINE uint OWN(resolve)(__local const OWN(Locals) * locals) {
  uint kept = 0;
  for (int member = 0; member < BATCH; ++member) {
    bool is_out = false;
    FOR(worker, WORKERS) {
      const int slot = worker * BATCH + member;
      is_out |= locals->is_hidden[slot] | (locals->rivals[slot] & kept) != 0;
    }
    kept |= is_out ? 0 : 1u << member;
  }
  return kept;
}

KERNEL {
  DECLARE_LOCALS;
  const int list = GROUP_INDEX;
  const int item = get_local_id(0);
  const int member = item % BATCH, worker = item / BATCH;
  const int end = min(END_STEP, clamp(LOAD_lengths(list), 0, BOXES));
  int count = FIRST_STEP == 0 ? 0 : clamp(LOAD_counts(list), 0, COUNT);
  for (int first = FIRST_STEP; first < end && count < COUNT; first += BATCH) {
    const int index = clamp(LOAD_places(list * BOXES + min(first + member, end - 1)), 0, BOXES - 1);
    const float4 box = OWN(box)(ARGUMENTS, QUOTIENT(list, CLASSES) * BOXES + index);
    if (worker == 0) locals->batch[member] = box;
    barrier(CLK_LOCAL_MEM_FENCE);

    bool is_hidden = first + member >= end;
    for (int other = worker; other < count && !is_hidden; other += WORKERS) {
      is_hidden = HIDES(LOAD4_kept_boxes(4 * (list * COUNT + other)), box);
    }
    uint rivals = 0;
    for (int other = worker; other < member; other += WORKERS) {
      rivals |= HIDES(locals->batch[other], box) ? 1u << other : 0;
    }
    locals->is_hidden[item] = is_hidden;
    locals->rivals[item] = rivals;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint kept = OWN(resolve)(locals);
    const int rank = count + popcount(kept & ((1u << member) - 1));
    if (worker == 0 && (kept >> member & 1) != 0 && rank < COUNT) {
      WRITE_output(list * COUNT + rank, index);
      WRITE4_PLAIN(float4, kept_boxes + 4 * (list * COUNT + rank), box);
    }
    count = min(count + (int)popcount(kept), COUNT);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
  for (int rank = count + item; rank < COUNT; rank += WORK_ITEMS) {
    WRITE_output(list * COUNT + rank, -1);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (item == 0) WRITE_counts(list, count);
  EXIT;
}
