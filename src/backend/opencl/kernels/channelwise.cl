// A pool or, with weights [TAPS, channels], a depthwise convolution. A work-item gives one Vector
// of each of STRIP neighbouring pixels, whose windows share what it reads.

// 8-bit operands are widened and lose their zero points as they are read.
#if IS_INTEGER
#define WIDENED4 convert_int4
#define INPUT_ZERO ((int)LOAD_input_zero(0))
#define WEIGHTS_ZERO(channel) ((int)LOAD_weights_zeros(channel))
#else
#define WIDENED4(x) (x)
#define INPUT_ZERO ((Value)0)
#define WEIGHTS_ZERO(channel) ((Value)0)
#endif

INLINE Vector OWN(load_channels)(PARAMETERS, const int offset) {
#if WIDTH == 1
  return LOAD_input(offset);
#elif INPUT_IS_VECTORS
  return WIDENED4(LOAD4_input(offset));
#else
  return (Vector)(LOAD_input(offset), LOAD_input(offset + CHANNEL_STRIDE),
                  LOAD_input(offset + 2 * CHANNEL_STRIDE), LOAD_input(offset + 3 * CHANNEL_STRIDE));
#endif
}

INLINE Vector OWN(weight)(PARAMETERS, const int tap, const int channel) {
#if HAS_WEIGHTS && WIDTH == 4
  return WIDENED4(LOAD4_weights(tap * CHANNELS + channel)) - GATHER4(Vector, WEIGHTS_ZERO, channel);
#elif HAS_WEIGHTS
  return LOAD_weights(tap * ((CHANNELS + 3) & ~3) + channel) - WEIGHTS_ZERO(channel);
#else
  return (Vector)(1);
#endif
}

INLINE Vector OWN(under_tap)(PARAMETERS, const Corner corner, const int tap, const int channel) {
  int offset;
  if (!OWN(locate)(ARGUMENTS, corner, tap, channel, &offset)) return (Vector)(IDENTITY);
  return OWN(load_channels)(ARGUMENTS, offset) - INPUT_ZERO;
}

#define TAKE_IN(total, x, weight) total = COMBINE(total, (Vector)(HAS_WEIGHTS ? x * weight : x))

#if STRIP == 1

INLINE void OWN(slide)(PARAMETERS, const Corner corner, const int channel, Vector* totals) {
#if TAPS <= 49
  UNROLL
#endif
  for (int tap = 0; tap < TAPS; ++tap) {
    const Vector x = OWN(under_tap)(ARGUMENTS, corner, tap, channel);
    TAKE_IN(totals[0], x, OWN(weight)(ARGUMENTS, tap, channel));
  }
}

#else

// The window has LINE_TAPS taps along x, where it is not dilated and moves by LINE_STEP.
#define SPAN ((STRIP - 1) * LINE_STEP + LINE_TAPS)

INLINE void OWN(slide)(PARAMETERS, const Corner corner, const int channel, Vector* totals) {
#if HAS_FEW_REGISTERS
#pragma unroll 1
#else
  UNROLL
#endif
  for (int first_tap = 0; first_tap < TAPS; first_tap += LINE_TAPS) {
    Vector factors[LINE_TAPS];
    FOR(tap, LINE_TAPS) factors[tap] = OWN(weight)(ARGUMENTS, first_tap + tap, channel);
    FOR(column, SPAN) {
      Corner moved = corner;
      moved.x += column;
      moved.offset += column * INPUT_STRIDE_X;
      const Vector x = OWN(under_tap)(ARGUMENTS, moved, first_tap, channel);
      FOR(pixel, STRIP) {
        const int tap = column - pixel * LINE_STEP;
        if (IS_BELOW(tap, LINE_TAPS)) TAKE_IN(totals[pixel], x, factors[max(tap, 0) % LINE_TAPS]);
      }
    }
  }
}

#endif

KERNEL {
  const int item = ITEM_INDEX;
  if (item >= ITEM_COUNT) EXIT;
  const int channel = REMAINDER(item * WIDTH, CHANNELS);
  const int strip = QUOTIENT(item * WIDTH, CHANNELS);
  const int strips_in_line = QUOTIENT(OUTPUT_SIZE_X + STRIP - 1, STRIP);
  const int x = STRIP == 1 ? 0 : REMAINDER(strip, strips_in_line) * STRIP;
  const int first = STRIP == 1 ? strip : QUOTIENT(strip, strips_in_line) * OUTPUT_SIZE_X + x;
  Vector totals[STRIP];
  FOR(pixel, STRIP) totals[pixel] = (Vector)(IDENTITY);
  OWN(slide)(ARGUMENTS, OWN(corner_of)(ARGUMENTS, first), channel, totals);
  FOR(pixel, STRIP) {
    if (x + pixel < OUTPUT_SIZE_X) STORE((first + pixel) * CHANNELS + channel, totals[pixel]);
  }
  EXIT;
}
