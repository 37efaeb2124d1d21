// From `input` [images, K_SIZE], through dense layers `first` [K_SIZE, HIDDEN] and `second`
// [HIDDEN, CHANNELS], to scales that STORE applies to each pixel.
//
// A work-group takes GROUP_VECTORS vectors of channels, in a band of one image's pixels. It
// computes all of the first layer itself, which is quicker than waiting for another kernel.

#define HIDDEN_VECTORS ((HIDDEN + 3) / 4)
#define HIDDEN_SHARDS (WORK_ITEMS / HIDDEN_VECTORS < 64 ? WORK_ITEMS / HIDDEN_VECTORS : 64)
#define SCALE_SHARDS (HIDDEN < 16 ? HIDDEN : 16)
#define PIXELS_AT_ONCE (WORK_ITEMS / GROUP_VECTORS)

// With TAKES_MEAN, the input is not stored. It comes from the sums of a `picture`'s channels.
#if TAKES_MEAN
#define K_VECTORS (K_SIZE / 4)
#define MEAN_SHARDS (WORK_ITEMS / K_VECTORS < 32 ? WORK_ITEMS / K_VECTORS : 32)
#define INPUT(k) ((__local const float*)means)[k]

INLINE void OWN(take_means)(PARAMETERS, const int image, __local float4* memory,
                            __local float4* means) {
  const int item = get_local_id(0);
  const int shard = item / K_VECTORS;
  float4 sum = (float4)(0);
#pragma unroll 16
  for (int at = shard < MEAN_SHARDS ? shard : MEAN_PIXELS; at < MEAN_PIXELS; at += MEAN_SHARDS) {
    sum += READ_picture((image * MEAN_PIXELS + at) * K_SIZE + 4 * (item % K_VECTORS));
  }
  memory[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < K_VECTORS) {
    FOR(part, MEAN_SHARDS - 1) sum += memory[(part + 1) * K_VECTORS + item];
    means[item] = AFTER_SUM(image * K_SIZE + 4 * item, sum);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
#else
#define INPUT(k) LOAD_input(image * K_SIZE + (k))
#endif

INLINE void OWN(first_layer)(PARAMETERS, const int image, __local const float4* means,
                             __local float4* memory, __local float* hidden) {
  const int item = get_local_id(0);
  const int shard = item / HIDDEN_VECTORS;
  float4 sum = (float4)(0);
#pragma unroll 16
  for (int k = shard < HIDDEN_SHARDS ? shard : K_SIZE; k < K_SIZE; k += HIDDEN_SHARDS) {
    sum += INPUT(k) * LOAD4_first(4 * (k * HIDDEN_VECTORS + item % HIDDEN_VECTORS));
  }
  memory[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < HIDDEN) {
    float total = 0;
    FOR(part, HIDDEN_SHARDS) total += ((__local float*)memory)[part * 4 * HIDDEN_VECTORS + item];
    hidden[item] = AFTER_FIRST(image * HIDDEN + item, total);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

typedef struct {
  float4 memory[WORK_ITEMS];
  float4 means[TAKES_MEAN ? K_SIZE / 4 : 1];
  float hidden[HIDDEN];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const int item = get_local_id(0);
  const int image = QUOTIENT(GROUP_INDEX, BLOCKS);
  const int vector = item % GROUP_VECTORS;
  const int channel = 4 * (REMAINDER(GROUP_INDEX, BLOCKS) * GROUP_VECTORS + vector);
  const int shard = item / GROUP_VECTORS;
#if TAKES_MEAN
  OWN(take_means)(ARGUMENTS, image, locals->memory, locals->means);
#endif
  OWN(first_layer)(ARGUMENTS, image, locals->means, locals->memory, locals->hidden);

  float4 sum = (float4)(0);
  if (shard < SCALE_SHARDS && channel < CHANNELS) {
    for (int k = shard; k < HIDDEN; k += SCALE_SHARDS) {
      sum += locals->hidden[k] * LOAD4_second(k * CHANNELS + channel);
    }
  }
  locals->memory[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (channel >= CHANNELS) EXIT;
  float4 total = (float4)(0);
  FOR(part, SCALE_SHARDS) total += locals->memory[part * GROUP_VECTORS + vector];
  const float4 scales = AFTER_SECOND(image * CHANNELS + channel, total);

#pragma unroll 4
  for (int pixel = get_group_id(1) * PIXELS_AT_ONCE + shard; pixel < PIXELS;
       pixel += get_num_groups(1) * PIXELS_AT_ONCE) {
    STORE((image * PIXELS + pixel) * CHANNELS + channel, scales);
  }
  EXIT;
}
