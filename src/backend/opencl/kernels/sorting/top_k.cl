// The first few entries of each sorted line. In each of COUNT rounds, the reduction group finds the
// entry that comes next after the last one found.

typedef struct {
  Value value;
  int index;  // Negative for no entry.
} OWN(Entry);

// Intel's compiler keeps a struct in memory if it is assigned whole.
#define ASSIGN(target, source) ((target).value = (source).value, (target).index = (source).index)

INLINE bool OWN(comes_before)(const OWN(Entry) a, const OWN(Entry) b) {
  if (a.index < 0 || b.index < 0) return a.index >= 0;
  return a.index < b.index ? !IS_AHEAD(b.value, a.value) : IS_AHEAD(a.value, b.value);
}

typedef struct {
  OWN(Entry) bests[WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  const int first_result =
      QUOTIENT(me.line, INNER) * COUNT * INNER + REMAINDER(me.line, INNER);
  OWN(Entry) last = {0, -1};
  for (int rank = 0; rank < COUNT; ++rank) {
    OWN(Entry) best = {0, -1};
    FOR_OWN_ELEMENTS(index, me) {
      const OWN(Entry) entry = {READ_input(ELEMENT(me, index)), index};
      if ((rank == 0 || OWN(comes_before)(last, entry)) && OWN(comes_before)(entry, best)) {
        ASSIGN(best, entry);
      }
    }
    ASSIGN(locals->bests[get_local_id(0)], best);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 0; other < GROUP_SIZE; ++other) {
      OWN(Entry) entry;
      ASSIGN(entry, locals->bests[SLOT_OF(me, other)]);
      if (OWN(comes_before)(entry, best)) ASSIGN(best, entry);
    }
    ASSIGN(last, best);
    if (me.is_real && me.worker == 0) {
      WRITE_values(first_result + rank * INNER, best.value);
      WRITE_indices(first_result + rank * INNER, best.index);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EXIT;
}
