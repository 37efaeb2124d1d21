// A pool or, with weights [TAPS, channels], a depthwise convolution. A work-item gives one Vector.

INLINE Vector OWN(load_channels)(PARAMETERS, const int offset) {
#if WIDTH == 1
  return LOAD_input(offset);
#elif INPUT_IS_VECTORS
  return LOAD4_input(offset);
#else
  return (Vector)(LOAD_input(offset), LOAD_input(offset + CHANNEL_STRIDE),
                  LOAD_input(offset + 2 * CHANNEL_STRIDE), LOAD_input(offset + 3 * CHANNEL_STRIDE));
#endif
}

KERNEL {
  const int item = get_global_id(0);
  if (item >= ITEM_COUNT) return;
  const int channel = REMAINDER(item * WIDTH, CHANNELS);
  const Corner corner = OWN(corner_of)(ARGUMENTS, QUOTIENT(item * WIDTH, CHANNELS));
  Vector total = (Vector)(IDENTITY);
#if TAPS <= 49
  UNROLL
#endif
  for (int tap = 0; tap < TAPS; ++tap) {
    int offset;
    Vector x = (Vector)(IDENTITY);
    if (OWN(locate)(ARGUMENTS, corner, tap, channel, &offset)) {
      x = OWN(load_channels)(ARGUMENTS, offset);
    }
#if HAS_WEIGHTS && WIDTH == 4
    x *= LOAD4_weights(tap * CHANNELS + channel);
#elif HAS_WEIGHTS
    x *= LOAD_weights(tap * ((CHANNELS + 3) & ~3) + channel);
#endif
    total = COMBINE(total, x);
  }
  STORE(item * WIDTH, total);
}
