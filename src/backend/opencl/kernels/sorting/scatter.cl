// COUNT updates of rows of a table [ROWS, COLUMNS], with the same result as if applied in order.
//
// Updates that replace take three phases, which find the last update of each row. Those that
// combine are sorted by their rows, and after a copy the first update of each row applies them all.
// A launch of that takes the sorted updates from FIRST_STEP to END_STEP.

#define CLEAR 0
#define VOTE 1
#define REPLACE 2
#define COPY 3

KERNEL {
  const int item = ITEM_INDEX;
  if (item >= ITEM_COUNT) EXIT;
  const int line = QUOTIENT(item * WIDTH, COLUMNS);
  const int column = REMAINDER(item * WIDTH, COLUMNS);
#if PHASE == CLEAR
  winners[item] = -1;
#elif PHASE == VOTE
  atomic_max(winners + CHECKED(READ_indices(item), ROWS), item);
#elif PHASE == REPLACE
  const int winner = winners[line];
  const int at = item * WIDTH;
  WRITE_output(at, winner < 0 ? READ_input(at) : READ_updates(winner * COLUMNS + column));
#elif PHASE == COPY
  WRITE_output(item * WIDTH, READ_input(item * WIDTH));
#else
  if (line < FIRST_STEP || line >= END_STEP) EXIT;
  const int row = LOAD_keys(line);
  if (line > FIRST_STEP && LOAD_keys(line - 1) == row) EXIT;
#if WIDTH == 4
  Vector total = LOAD4_output(row * COLUMNS + column);
#else
  Vector total = LOAD_output(row * COLUMNS + column);
#endif
  for (int next = line; next < END_STEP && LOAD_keys(next) == row; ++next) {
    total = AS_STORED(COMBINE(total, READ_updates(LOAD_places(next) * COLUMNS + column)));
  }
  WRITE_output(row * COLUMNS + column, total);
#endif
  EXIT;
}
