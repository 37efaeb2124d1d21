// One level of a stable merge sort of each line. A line has RUNS sorted runs of up to PITCH
// entries, and each FAN_IN of those become one, of up to MERGED_PITCH. What comes later is dropped.
//
// A work-item finds its entry's place by counting those before it in the other runs.

#define MERGED_RUNS QUOTIENT(RUNS + FAN_IN - 1, FAN_IN)
#define STRIDED_AT(line, length, at) \
  ((QUOTIENT(line, INNER) * (length) + (at)) * INNER + REMAINDER(line, INNER))

// At first, each element is a run by itself, or an empty one if it is not wanted.
#if IS_FIRST
#define KEY_OF(run, at) READ_KEY(STRIDED_AT(line, RUNS, run))
#define INDEX_OF(run, at) (run)
#define LENGTH_OF(run) (IS_WANTED(KEY_OF(run, 0)) ? 1 : 0)
#else
#define KEY_OF(run, at) LOAD_keys((line * RUNS + (run)) * PITCH + (at))
#define INDEX_OF(run, at) LOAD_places((line * RUNS + (run)) * PITCH + (at))
#define LENGTH_OF(run) clamp(LOAD_lengths(line * RUNS + (run)), 0, PITCH)
#endif

// Equal keys count if their run is the earlier.
INLINE int OWN(count_ahead)(PARAMETERS, const int line, const int run, const Value key,
                            const bool is_earlier) {
  int low = 0, high = LENGTH_OF(run);
  while (low < high) {
    const int middle = low + QUOTIENT(high - low, 2);
    const Value other = KEY_OF(run, middle);
    const bool is_ahead = is_earlier ? !IS_AHEAD(key, other) : IS_AHEAD(other, key);
    low = is_ahead ? middle + 1 : low;
    high = is_ahead ? high : middle;
  }
  return low;
}

KERNEL {
  const int item = ITEM_INDEX;
  if (item >= ITEM_COUNT) EXIT;
  const int at = REMAINDER(item, PITCH);
  const int run = REMAINDER(QUOTIENT(item, PITCH), RUNS);
  const int line = QUOTIENT(QUOTIENT(item, PITCH), RUNS);
  const int first = run - REMAINDER(run, FAN_IN);
  const int end = min(first + FAN_IN, RUNS);
  const int merged = line * MERGED_RUNS + QUOTIENT(run, FAN_IN);
  if (at == 0 && run == first) {
    int length = 0;
    for (int other = first; other < end; ++other) length += LENGTH_OF(other);
    WRITE_merged_lengths(merged, min(length, MERGED_PITCH));
  }
  if (at >= LENGTH_OF(run)) EXIT;

  const Value key = KEY_OF(run, at);
  int rank = at;
  for (int other = first; other < end && rank < MERGED_PITCH; ++other) {
    if (other != run) rank += OWN(count_ahead)(ARGUMENTS, line, other, key, other < run);
  }
  if (rank >= MERGED_PITCH) EXIT;
  const int place = IS_LAST ? STRIDED_AT(line, MERGED_PITCH, rank) : merged * MERGED_PITCH + rank;
  WRITE_merged_keys(place, key);
  WRITE_merged_places(place, INDEX_OF(run, at));
  EXIT;
}
