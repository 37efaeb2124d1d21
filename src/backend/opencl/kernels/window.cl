// Where the taps of a window lie in the input. Of the three spatial axes, unused ones have size 1.

// For an output pixel, counted over the images and the spatial axes.
INLINE Corner OWN(corner_of)(PARAMETERS, const int pixel) {
  const int line = QUOTIENT(pixel, OUTPUT_SIZE_X);
  const int plane = QUOTIENT(line, OUTPUT_SIZE_Y);
  Corner corner;
  corner.pixel = pixel;
  corner.tap = 0;
  corner.x = REMAINDER(pixel, OUTPUT_SIZE_X) * STEP_X - PAD_X;
  corner.y = REMAINDER(line, OUTPUT_SIZE_Y) * STEP_Y - PAD_Y;
  corner.z = REMAINDER(plane, OUTPUT_SIZE_Z) * STEP_Z - PAD_Z;
  corner.offset = QUOTIENT(plane, OUTPUT_SIZE_Z) * IMAGE_STRIDE + corner.z * INPUT_STRIDE_Z +
                  corner.y * INPUT_STRIDE_Y + corner.x * INPUT_STRIDE_X;
  return corner;
}

// Sets `offset` to that of one channel under one tap. Returns whether the tap is inside the input.
INLINE bool OWN(locate)(PARAMETERS, const Corner corner, const int tap, const int channel,
                        int* offset) {
  const int x = REMAINDER(tap, WINDOW_X) * DILATION_X;
  const int y = REMAINDER(QUOTIENT(tap, WINDOW_X), WINDOW_Y) * DILATION_Y;
  const int z = WINDOW_Z == 1 ? 0 : QUOTIENT(tap, WINDOW_X * WINDOW_Y) * DILATION_Z;
  *offset = corner.offset + (z * INPUT_STRIDE_Z + y * INPUT_STRIDE_Y + x * INPUT_STRIDE_X +
                             channel * CHANNEL_STRIDE);
  return !MAY_LEAVE_INPUT ||
         (IS_BELOW(corner.x + x, INPUT_SIZE_X) & IS_BELOW(corner.y + y, INPUT_SIZE_Y) &
          IS_BELOW(corner.z + z, INPUT_SIZE_Z));
}
